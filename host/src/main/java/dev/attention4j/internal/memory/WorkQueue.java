package dev.attention4j.internal.memory;

import dev.attention4j.Result;
import dev.attention4j.Tensor;
import java.util.Collection;
import java.util.List;

/**
 * Work that runs in order at one {@link Place}. Safe between threads; a caller whose steps belong together holds the
 * queue's monitor over them.
 */
public interface WorkQueue extends AutoCloseable {
    /** Work that was captured. */
    interface Recording extends AutoCloseable {
        /** Enqueues it all again. */
        void replay();

        @Override
        void close();
    }

    Place place();

    /** Returns the {@code CUstream}, or 0 on the host. */
    long handle();

    /** Returns the handle for someone who may capture the stream. */
    long share();

    /** Returns memory for this queue's work alone, which can therefore be closed as soon as that is enqueued. */
    Allocation allocate(long bytes);

    void clear(Allocation memory);

    /**
     * Enqueues copies, whose targets are apart. A small one may be held back until {@link #flush}. Ordinary host memory
     * has been read when this returns, but is written only by {@link #synchronize}.
     */
    void copy(List<Transfer> transfers);

    /**
     * Enqueues writing new tokens, {@code [tokens,heads,size]}, into pages, {@code [pages,heads,pageSize,size]}. Tokens
     * on the host have been read when this returns.
     *
     * @param rows int32 {@code [tokens,2]}: the page of each token, or −1 to drop it, and its row there
     */
    void scatter(Transfer keys, Transfer values, Tensor rows);

    /** Runs what enqueues work on these tensors. They cannot be freed meanwhile, nor before a replay of that work. */
    void using(Collection<Tensor> tensors, Runnable enqueue);

    /** Enqueues merging results of one shape, any of which may be {@code into} itself. */
    void merge(List<Result> parts, Result into);

    void flush();

    /** Returns whether a copy to the host is left for {@link #synchronize} to finish. */
    boolean owesTheHost();

    /** Waits for all work so far, and throws if it failed. */
    void synchronize();

    /** Makes later work wait for all that another queue of this place holds now. */
    void waitFor(WorkQueue other);

    void requireOpen();

    /** Runs what enqueues one call. The host has nothing else to enqueue, so a capture there records the action itself. */
    void submit(Runnable call);

    /** Returns whether work is being recorded and not run, by {@link #capture} or by the stream's owner. */
    boolean isCapturing();

    /** Records what an action enqueues. Other threads wait meanwhile. */
    Recording capture(Runnable action);

    /** Closes something when no work that it has been captured in can run again, or else with this queue. */
    void whenDone(Runnable close);

    /** Waits for the work, and frees what the queue holds. */
    @Override
    void close();
}
