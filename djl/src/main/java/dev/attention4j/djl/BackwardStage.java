package dev.attention4j.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.pytorch.engine.PtNDArray;
import ai.djl.pytorch.jni.JniUtils;

/**
 * An operation that PyTorch does not see. Its result is a leaf of the graph, where a gradient gathers; the stage then
 * carries that to its inputs, and has PyTorch go on from there.
 */
abstract class BackwardStage implements AutoCloseable {
    final NDViews views = new NDViews();
    private NDArray leaf;

    /**
     * Returns whether PyTorch records what is computed from an array. DJL tells only whether one is a leaf that
     * requires a gradient, and a view becomes such a leaf unless it is in the graph.
     */
    static boolean needsGradient(NDArray array) {
        if (!(array instanceof PtNDArray) || !array.getDataType().isFloating()) {
            return false;
        }
        try (NDArray view = array.reshape(array.getShape())) {
            view.setRequiresGradient(true);
            return !JniUtils.requiresGrad((PtNDArray) view);
        }
    }

    /** Has PyTorch propagate a gradient, and keep the graph, which a residual connection shares with other stages. */
    static void propagate(NDArray from, NDArray gradient) {
        JniUtils.backward((PtNDArray) from, (PtNDArray) gradient, true, false);
    }

    /** Makes an array of its own the leaf. */
    final void gatherAt(NDArray result) {
        leaf = result;
        leaf.setRequiresGradient(true);
    }

    /** Passes on what has gathered since the last time, if anything has. */
    final void backward() {
        try (var scratch = new NDViews()) {
            NDArray gradient = scratch.own(leaf.getGradient());
            if (scratch.own(scratch.own(gradient.neq(0)).any()).getBoolean()) {
                backward(gradient, scratch);
                JniUtils.zeroGrad((PtNDArray) leaf);
            }
        }
    }

    abstract void backward(NDArray gradient, NDViews scratch);

    /** Returns a new handle to an array of its own, in the manager of one of the caller's. */
    static NDArray handOut(NDArray own, NDArray beside) {
        NDArray handle = own.reshape(own.getShape());
        handle.attach(beside.getManager());
        return handle;
    }

    @Override
    public void close() {
        views.close();
    }
}
