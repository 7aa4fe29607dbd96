package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.PhaseBarrier;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;

/**
 * Slots of shared memory that one warp fills and others read, round and round. Beside its buffer, a slot has a barrier
 * that says it is full, one that says it is free, and a note of four words from the writer.
 */
record Ring(Shared buffers, int bytes, Shared controls, int slots) {
    static final int CONTROL_BYTES = 32;

    private static final int NOTE_BYTES = 16;

    void initialize(int readingWarps) {
        for (int slot = 0; slot < slots; slot++) {
            Shared control = controls.plus(slot * CONTROL_BYTES);
            full(control).initialize(1);
            free(control).initialize(readingWarps);
        }
    }

    /** A warp's place in the ring, at first its first slot. */
    Cursor cursor() {
        Ptx ptx = buffers.base().ptx();
        return new Cursor(this, ptx.of(0), ptx.of(0));
    }

    private static PhaseBarrier full(Shared control) {
        return new PhaseBarrier(control.plus(NOTE_BYTES));
    }

    private static PhaseBarrier free(Shared control) {
        return new PhaseBarrier(control.plus(NOTE_BYTES + PhaseBarrier.BYTES));
    }

    /**
     * Stands at one slot.
     *
     * @param lap the parity of the rounds that are complete
     */
    record Cursor(Ring ring, I32 slot, I32 lap) {
        Shared buffer() {
            return ring.buffers.plus(slot.times(ring.bytes));
        }

        /** A cursor that stays here when this one moves on. */
        Cursor copy() {
            return new Cursor(ring, slot.copy(), lap.copy());
        }

        void advance() {
            Pred wraps = slot.eq(ring.slots - 1);
            slot.set(wraps.not().select(slot.plus(1), 0));
            lap.set(wraps.select(lap.xor(1), lap));
        }

        /** The writer waits for the readers of the last round. */
        void claim() {
            free(control()).await(lap.xor(1));
        }

        void leaveNote(I32... words) {
            control().store(words.length * Integer.BYTES, words);
        }

        /** The writer announces its copies, which must then count towards the barrier returned. */
        PhaseBarrier expect(int bytes) {
            PhaseBarrier full = full(control());
            full.arriveExpecting(bytes);
            return full;
        }

        void awaitFull() {
            full(control()).await(lap);
        }

        I32[] note(int words) {
            return control().load(words * Integer.BYTES);
        }

        /** A reading warp is done with the slot, and moves on. */
        void release() {
            free(control()).arrive();
            advance();
        }

        private Shared control() {
            return ring.controls.plus(slot.times(CONTROL_BYTES));
        }
    }
}
