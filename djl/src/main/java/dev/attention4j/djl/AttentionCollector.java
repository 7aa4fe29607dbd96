package dev.attention4j.djl;

import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.training.GradientCollector;
import java.util.ArrayList;
import java.util.List;

/**
 * PyTorch's gradient collector, for a model that has our attention. DJL cannot add an operation to PyTorch's graph, so
 * backward runs in stages: from the loss to the last attention, through that, on to the one before, and so on.
 *
 * <p>As with DJL's own, one may be open at a time. It keeps what its stages need until it is closed.
 */
public final class AttentionCollector implements GradientCollector {
    /** Guards the open collector and its stages. */
    private static final Object LOCK = new Object();

    private static AttentionCollector open;

    private final GradientCollector pytorch = Engine.getEngine("PyTorch").newGradientCollector();
    private final List<BackwardStage> stages = new ArrayList<>();

    private AttentionCollector() {}

    /** Starts collecting, in place of {@code Engine.newGradientCollector}. */
    public static AttentionCollector open() {
        synchronized (LOCK) {
            open = new AttentionCollector();
            return open;
        }
    }

    /**
     * Returns the same values, and ends a stage there. Put it between the layers of a deep model: a residual connection
     * otherwise leads each stage through all earlier layers, which gives the same gradients in more time.
     */
    public static NDArray cut(NDArray array) {
        synchronized (LOCK) {
            if (open == null || !BackwardStage.needsGradient(array)) {
                return array;
            }
            var cut = new Cut(array);
            open.stages.add(cut);
            return cut.result;
        }
    }

    static void record(BackwardStage stage) {
        synchronized (LOCK) {
            if (open == null) {
                throw new IllegalStateException(
                        "an input of attention needs a gradient, which DJL's own collector would"
                                + " lose; use AttentionCollector.open() or an AttentionTrainer, or else stopGradient()");
            }
            open.stages.add(stage);
        }
    }

    @Override
    public void backward(NDArray target) {
        synchronized (LOCK) {
            if (open != this) {
                throw new IllegalStateException("this collector is closed");
            }
            try (NDArray ones = target.onesLike()) {
                BackwardStage.propagate(target, ones);
            }
            stages.reversed().forEach(BackwardStage::backward);
        }
    }

    @Override
    public void zeroGradients() {
        pytorch.zeroGradients();
    }

    @Override
    public void close() {
        synchronized (LOCK) {
            if (open == this) {
                open = null;
                stages.forEach(BackwardStage::close);
                stages.clear();
                pytorch.close();
            }
        }
    }

    /** A stage that changes nothing. */
    private static final class Cut extends BackwardStage {
        private final NDArray source;
        private final NDArray result;

        Cut(NDArray array) {
            source = views.own(array.reshape(array.getShape()));
            NDArray leaf = views.own(source.stopGradient());
            gatherAt(leaf);
            result = handOut(leaf, array);
        }

        @Override
        void backward(NDArray gradient, NDViews scratch) {
            propagate(source, gradient);
        }
    }
}
