package dev.attention4j.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import dev.attention4j.Attention;
import dev.attention4j.Gradient;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.SavedForward;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** One call of attention, forward and perhaps backward. */
final class AttentionStep extends BackwardStage {
    private final Map<Gradient, NDArray> trained = new EnumMap<>(Gradient.class);
    private SavedForward saved;

    /** Takes q, k, v and perhaps a mask. */
    NDArray forward(List<NDArray> arrays, Options options, boolean differentiable) {
        NDArray q = hold(Gradient.Q, arrays.get(0));
        NDArray k = hold(Gradient.K, arrays.get(1));
        NDArray v = hold(Gradient.V, arrays.get(2));
        Inputs inputs = Inputs.of(views.view(q), views.view(k), views.view(v));
        if (arrays.size() > 3) {
            inputs = withMask(inputs, arrays.get(3));
        }
        NDArray out = views.allocate(outShape(q, v), q);
        if (differentiable) {
            saved = Attention.forwardSaving(inputs, options, views.view(out));
        } else {
            Attention.forward(inputs, options, views.view(out));
        }
        NDArray result = views.on(q.getDevice(), out);
        if (differentiable) {
            gatherAt(result);
        }
        return handOut(result, arrays.getFirst());
    }

    /** The gradient of Σ q·dq + k·dk + v·dv is dq, dk and dv, so one pass of PyTorch's takes all three on. */
    @Override
    void backward(NDArray dout, NDViews scratch) {
        Map<Gradient, NDArray> arrays = new EnumMap<>(Gradient.class);
        Gradients gradients = Gradients.none();
        for (Gradient which : trained.keySet()) {
            arrays.put(which, scratch.allocate(trained.get(which).getShape(), trained.get(which)));
            gradients = gradients.with(which, scratch.view(arrays.get(which)));
        }
        saved.backward(scratch.view(dout), gradients);
        NDArray sum = null;
        for (Gradient which : trained.keySet()) {
            NDArray input = trained.get(which);
            NDArray term = scratch.own(scratch.own(input.mul(scratch.on(input.getDevice(), arrays.get(which))))
                    .sum());
            sum = sum == null ? term : scratch.own(sum.add(term));
        }
        propagate(sum, scratch.own(sum.onesLike()));
    }

    @Override
    public void close() {
        if (saved != null) {
            saved.close();
        }
        super.close();
    }

    private Inputs withMask(Inputs inputs, NDArray mask) {
        if (mask.getDataType().isFloating()) {
            return inputs.withBias(views.view(hold(Gradient.BIAS, mask)));
        }
        NDArray held = views.hold(mask);
        return inputs.withMask(views.view(held.getDataType() == DataType.BOOLEAN ? held : views.own(held.neq(0))));
    }

    private NDArray hold(Gradient which, NDArray array) {
        NDArray held = views.hold(array);
        if (needsGradient(array)) {
            trained.put(which, held);
        }
        return held;
    }

    /** Shapes that are wrong are left to the library, which says why. */
    private static Shape outShape(NDArray q, NDArray v) {
        long[] shape = q.getShape().getShape().clone();
        if (shape.length > 0 && !v.isScalar()) {
            shape[shape.length - 1] = v.getShape().getLastDimension();
        }
        return new Shape(shape);
    }
}
