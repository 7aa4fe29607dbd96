package dev.attention4j.internal.engine;

import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Set;

/**
 * Kernels that run on a caller's own device memory and streams, in the CUDA context that was current when they were
 * bound, or else the device's primary one. The methods that take a stream only enqueue, so a CUDA graph can capture
 * them. They write every element of every output, also the rows outside all sequences. Used by one thread at a time.
 */
public interface Binding extends AutoCloseable {
    /**
     * Points at a problem's tensors, within the capacity as for {@link Session#upload}. All are on the device, with any
     * strides, except the page table, and perhaps slopes and sinks. May wait in order to copy what is on the host:
     * those, a summary and the lengths. The summary of a dense mask stays as it is.
     */
    void point(Problem problem, Map<Slot, Tensor> outputs);

    void summarizeMask(long stream);

    void forward(long stream);

    void backward(Set<Gradient> wanted, long stream);

    @Override
    void close();
}
