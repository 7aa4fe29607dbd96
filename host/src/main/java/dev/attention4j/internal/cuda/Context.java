package dev.attention4j.internal.cuda;

import dev.attention4j.AttentionException;
import dev.attention4j.kernels.ptx.Kernel;
import java.lang.foreign.MemorySegment;

/**
 * A CUDA context. Any thread may call, and its own current context stays as it is. Every fault is an {@link
 * AttentionException}. Host memory must be native.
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

    long freeBytes();

    /** Returns the address of new memory, aligned to 256 bytes. */
    long allocate(long bytes);

    void free(long address);

    /** Enqueues a copy. Unless it is page-locked, the source may change as soon as this returns. */
    void upload(MemorySegment source, long address, long stream);

    /** Copies after all that the stream holds, and waits for it. */
    void download(long address, MemorySegment target, long stream);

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
}
