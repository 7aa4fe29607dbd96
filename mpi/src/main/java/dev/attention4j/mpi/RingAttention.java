package dev.attention4j.mpi;

import dev.attention4j.Options;
import dev.attention4j.Tensor;

/**
 * Self-attention over a sequence of which each rank holds a {@link TokenSlice}. The keys and values go round the ranks while
 * they compute, so none holds more than a few slices at a time.
 *
 * <p>Every rank must make the same calls in the same order, from one thread at a time, which alone calls MPI. They wait
 * for their results. If one rank has bad input or a fault, or the ranks disagree, all throw with the same message, and
 * the ring can be used again.
 */
public final class RingAttention implements AutoCloseable {
    private final RankRing ring;

    private RingAttention(RankRing ring) {
        this.ring = ring;
    }

    /**
     * Joins the ranks of a communicator, which stays the caller's.
     *
     * @param communicator an {@code MPI_Comm} of Open MPI, such as {@link OpenMpi#world}
     */
    public static RingAttention open(long communicator) {
        return new RingAttention(new RankRing(communicator));
    }

    public int rank() {
        return ring.rank;
    }

    public int ranks() {
        return ring.size;
    }

    /**
     * Writes the output of this rank's queries over all ranks' keys. The tensors have the slice's tokens, and may lie
     * anywhere. The options are those of the whole sequence, without dropout or functions; each rank may have its
     * own engine and device.
     *
     * @return what backward needs, in copies of its own; close it even if there is no backward
     */
    public RingForward forward(Tensor q, Tensor k, Tensor v, TokenSlice slice, Options options, Tensor out) {
        var forward = new RingForward(ring);
        try {
            forward.run(q, k, v, slice, options, out);
            return forward;
        } catch (RuntimeException e) {
            forward.close();
            throw e;
        }
    }

    /** Leaves the ring. A second call does nothing. */
    @Override
    public void close() {
        ring.close();
    }
}
