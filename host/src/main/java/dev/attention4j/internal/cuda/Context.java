package dev.attention4j.internal.cuda;

import dev.attention4j.AttentionException;
import dev.attention4j.kernels.ptx.Kernel;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * A CUDA context. Any thread may call, and its own current context stays as it is. Every fault is an {@link
 * AttentionException}.
 */
public interface Context {
    /** A loaded kernel. */
    interface Function {
        /** Enqueues the kernel on a one-dimensional grid. */
        void launch(int blocks, byte[] parameters, long stream);

        int registers();

        /** Returns the blocks that one multiprocessor holds. */
        int residentBlocks();

        void unload();
    }

    /** Host memory, with the address at which a card finds it. */
    record Pinned(long address, MemorySegment memory) {}

    long freeBytes();

    /** Returns the address of new memory, aligned to 256 bytes. */
    long allocate(long bytes);

    void free(long address);

    /** Returns page-locked memory, whose segment lives as long as the arena. Closing that does not free it. */
    Pinned allocatePinned(long bytes, Arena arena);

    void freePinned(long address);

    /** Enqueues a copy among the card's memory and pinned memory. */
    void copy(long source, long target, long bytes, long stream);

    /** Enqueues writing zeros. */
    void clear(long address, long bytes, long stream);

    /** Returns the tensor map that a kernel for sm_90 takes among its parameters. */
    byte[] encode(TiledTensor tensor);

    /** Compiles a kernel. */
    Function load(Kernel kernel);

    /** Returns a new stream that does not wait for the default one. */
    long createStream();

    void destroyStream(long stream);

    void synchronize(long stream);

    /** Waits for all streams. */
    void synchronize();

    /** Makes a stream's later work wait for all that another holds now. */
    void waitFor(long stream, long other);

    /** Lets some steps enqueue on a stream, waits, and returns the milliseconds that the card's clock gave to each. */
    double[] time(List<Runnable> steps, long stream);

    boolean isCapturing(long stream);

    /** Returns a graph of what an action enqueues on a stream. */
    long capture(long stream, Runnable action);

    void launchGraph(long graph, long stream);

    void destroyGraph(long graph);
}
