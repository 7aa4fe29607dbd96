package dev.attention4j.internal.engine;

import dev.attention4j.DataType;
import dev.attention4j.Device;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Set;

/**
 * An engine that computes on host tensors where they lie, and so needs only two methods. Their tensors have any strides
 * and alignment, and outputs may be f32 in place of their own type.
 */
public abstract class HostBackend implements Backend {
    /**
     * Writes OUT and LSE.
     *
     * @param statistics where to keep what backward needs of each row, if gradients are wanted: see {@link #statistics}
     */
    protected abstract void forward(Problem problem, Tiling tiling, Map<Slot, Tensor> outputs, Tensor statistics);

    /** Writes the wanted gradients, given the OUT, LSE and statistics that forward wrote. */
    protected abstract void backward(
            Problem problem, Tiling tiling, Set<Gradient> wanted, Map<Slot, Tensor> outputs, Tensor statistics);

    /** Returns a placeholder for two floats a row, or none if no gradient is wanted. */
    static Tensor statistics(Problem problem) {
        long[] shape = problem.like(Slot.LSE).shape();
        shape[3] = problem.gradients().isEmpty() ? 0 : 2;
        return Tensor.placeholder(DataType.FLOAT32, shape);
    }

    @Override
    public String absence() {
        return "";
    }

    @Override
    public Session open(Problem capacity, Device device, Tiling tiling) {
        return new HostSession(this, capacity, tiling);
    }

    @Override
    public void run(Problem problem, Device device, Tiling tiling, Map<Slot, Tensor> outputs) {
        Tensor statistics = Tensor.allocate(DataType.FLOAT32, statistics(problem).shape());
        forward(problem, tiling, outputs, statistics);
        if (!problem.gradients().isEmpty()) {
            backward(problem, tiling, problem.gradients(), outputs, statistics);
        }
    }
}
