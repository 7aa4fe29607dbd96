package dev.attention4j.internal.cuda;

import java.util.List;
import java.util.Optional;

/** A CUDA driver that has started. Safe between threads. */
public interface Cuda {
    List<CudaDevice> devices();

    /** Returns the context that all libraries in the process share for a device; always the same object. */
    Context primaryContext(CudaDevice device);

    /** Returns this thread's current context, if it belongs to the device and is not its primary one. */
    Optional<Context> foreignContext(CudaDevice device);

    /** Returns the card that holds an address, or else the one whose context is current on this thread, if any. */
    Optional<CudaDevice> holderOf(long address);
}
