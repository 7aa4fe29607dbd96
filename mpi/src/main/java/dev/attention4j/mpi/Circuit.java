package dev.attention4j.mpi;

import dev.attention4j.DataType;
import dev.attention4j.DeviceArena;
import dev.attention4j.DeviceStream;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.mpi.RankRing.Passage;
import dev.attention4j.mpi.TokenSlice.Run;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/** One trip of all keys and values round the ring, with the memory that it needs for a while. */
final class Circuit {
    final DeviceStream stream;
    private final RankRing ring;
    private final RingJob job;
    private final List<TokenSlice> slices;
    private final DeviceArena arena;
    private final RunBuffer own;

    /** Blocks arrive in these by turns. */
    private final RunBuffer[] guests;

    private final RunBuffer onDevice;

    Circuit(RankRing ring, RingJob job, List<TokenSlice> slices, RunBuffer own, DeviceArena arena) {
        this.ring = ring;
        this.job = job;
        this.slices = slices;
        this.own = own;
        this.arena = arena;
        stream = arena.newStream();
        guests = new RunBuffer[Math.min(2, ring.size - 1)];
        for (int n = 0; n < guests.length; n++) {
            guests[n] = forAnyKeys(arena::allocatePinned, job.type);
        }
        onDevice = arena.device().isGpu() ? forAnyKeys(arena::allocate, job.type) : null;
    }

    /** Allocates room for the keys and values of any rank. */
    RunBuffer forAnyKeys(RunBuffer.Allocator allocator, DataType type) {
        return job.buffer(
                allocator,
                type,
                slices.stream().mapToLong(TokenSlice::length).max().orElseThrow(),
                job.k,
                job.v);
    }

    /** Allocates room on the device for this rank's queries. */
    RunBuffer forQueries(DataType type, Tensor shape) {
        return job.buffer(arena::allocate, type, job.slice.length(), shape);
    }

    /** Returns the slice whose keys are here at a step. */
    TokenSlice sliceAt(int step) {
        return slices.get(ring.ownerAfter(step));
    }

    /**
     * Visits the pairs of runs at a step, while the keys of the next one arrive.
     *
     * @param also other passages to make meanwhile
     */
    void step(int step, Consensus consensus, List<Passage> also, BiConsumer<Run, Run> visitor) {
        List<Passage> passages = new ArrayList<>(also);
        if (step + 1 < ring.size) {
            passages.add(passage(step, blockAt(step), blockAt(step + 1)));
        }
        ring.passWhile(
                passages,
                () -> consensus.attempt(() -> {
                    if (onDevice != null) {
                        stream.copy(blockAt(step).all(sliceAt(step)), onDevice.all(sliceAt(step)));
                    }
                    job.forEachPair(sliceAt(step), visitor);
                    stream.synchronize();
                }));
    }

    /** Returns the passage that sends on what belongs to a step's keys, and takes what belongs to the next step's. */
    Passage passage(int step, RunBuffer outgoing, RunBuffer incoming) {
        return new Passage(
                RunBuffer.bytes(outgoing.all(sliceAt(step))), RunBuffer.bytes(incoming.all(sliceAt(step + 1))));
    }

    /** Returns the inputs of some queries and a run of a step's keys. */
    Inputs inputs(Tensor q, int step, Run keys) {
        RunBuffer block = onDevice != null ? onDevice : blockAt(step);
        return Inputs.of(q, block.view(keys, 0), block.view(keys, 1));
    }

    Options options(Run queries, Run keys) {
        return job.options.withQueryOffset(job.offset(queries, keys)).withStream(stream);
    }

    private RunBuffer blockAt(int step) {
        return step == 0 ? own : guests[(step - 1) % 2];
    }
}
