package dev.attention4j.djl;

import ai.djl.ndarray.NDArray;
import dev.attention4j.Options;
import java.util.List;

/**
 * Attention on {@link NDArray}s, with the shapes and options of {@link dev.attention4j.Attention}. Contiguous arrays on
 * the CPU are read and written where they lie. Others are copied, and those on a GPU go through the host.
 *
 * <p>If an input needs a gradient, an {@link AttentionCollector} must be open, and the
 * inputs and the result must not change before its backward.
 */
public final class NDAttention {
    private NDAttention() {}

    /** Returns out, on the device and in the manager of q. */
    public static NDArray forward(NDArray q, NDArray k, NDArray v, Options options) {
        return run(List.of(q, k, v), options, true);
    }

    /**
     * The same with a mask that broadcasts to {@code [B,H,Lq,Lk]}. In one of booleans or integers, not 0 means attend.
     * One of floats is added to the scores, and may have a gradient.
     */
    public static NDArray forward(NDArray q, NDArray k, NDArray v, NDArray mask, Options options) {
        return run(List.of(q, k, v, mask), options, true);
    }

    /** Takes q, k, v and perhaps a mask. */
    static NDArray run(List<NDArray> arrays, Options options, boolean training) {
        boolean differentiable = training && arrays.stream().anyMatch(BackwardStage::needsGradient);
        var step = new AttentionStep();
        try {
            NDArray out = step.forward(arrays, options, differentiable);
            if (differentiable) {
                AttentionCollector.record(step);
            } else {
                step.close();
            }
            return out;
        } catch (RuntimeException e) {
            step.close();
            throw e;
        }
    }
}
