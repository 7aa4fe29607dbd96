package dev.attention4j.kernels.ptx;

/**
 * Hopper's {@code mbarrier}, eight bytes of shared memory. A phase ends once the set number of lanes has arrived and all
 * announced bytes have landed; the next begins at once. Every method stands for the whole warp.
 *
 * @param lanes how many lanes of a warp arrive: all, or only the elected one. compute-sanitizer takes the accesses of a
 *     lane that does not arrive for races, even after the warp has met.
 */
public record PhaseBarrier(Shared address, int lanes) {
    public static final int BYTES = 8;

    /** One warp does this, and then {@link TensorMap#publishWrites}, before a barrier of the whole block. */
    public void initialize(int warps) {
        Elected.emit(ptx(), "mbarrier.init.shared::cta.b64", address, warps * lanes);
    }

    public void arrive() {
        emitInLanes("mbarrier.arrive.shared::cta.b64", "_", address);
    }

    /** Arrives, and announces the bytes, a multiple of 32, of the bulk copies that will follow. */
    public void arriveExpecting(int bytes) {
        emitInLanes("mbarrier.arrive.expect_tx.shared::cta.b64", "_", address, bytes / lanes);
    }

    /** Waits for the end of the phase with this parity. On a new barrier, a phase of parity 1 has just ended. */
    public void await(I32 parity) {
        ptx().repeat(() -> ptx().pred("mbarrier.try_wait.parity.shared::cta.b64", address, parity)
                .not());
    }

    private void emitInLanes(String opcode, Object... operands) {
        if (lanes == 1) {
            Elected.emit(ptx(), opcode, operands);
        } else {
            ptx().emit(opcode, operands);
        }
    }

    private Ptx ptx() {
        return address.base().ptx;
    }
}
