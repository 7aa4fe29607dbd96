package dev.attention4j.internal.engine;

import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Set;

/**
 * One session's forward and backward on host tensors, where they lie, with any strides and alignment. It may keep
 * scratch memory from call to call, but no tensor. Used by one thread at a time. Outputs may be f32 in place of their
 * own type, and their rows outside all sequences are left alone.
 */
public interface HostPasses {
    /** Writes OUT and LSE, and the slots that the engine {@linkplain Backend#saved saves} for the problem. */
    void forward(Problem problem, Map<Slot, Tensor> results);

    /** Writes the wanted gradients, from the problem's total if it has one, and else from what forward wrote. */
    void backward(Problem problem, Set<Gradient> wanted, Map<Slot, Tensor> results);

    /** Returns whether it would rather read a dense mask than its summary. */
    default boolean readsDenseMasks() {
        return false;
    }
}
