package dev.attention4j.internal.engine;

import dev.attention4j.DataType;
import dev.attention4j.Device;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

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
        var passes = new HostSession.Passes() {
            @Override
            public void forward(Problem problem, Map<Slot, Tensor> outputs, Tensor statistics) {
                HostBackend.this.forward(problem, tiling, outputs, statistics);
            }

            @Override
            public void backward(Problem problem, Set<Gradient> wanted, Map<Slot, Tensor> outputs, Tensor statistics) {
                HostBackend.this.backward(problem, tiling, wanted, outputs, statistics);
            }
        };
        return new HostSession(passes, capacity);
    }

    @Override
    public void run(Problem problem, Device device, Tiling tiling, Map<Slot, Tensor> outputs) {
        if (Stream.concat(problem.inputs().values().stream(), outputs.values().stream())
                .anyMatch(Segments::isConfined)) {
            // Workers may not touch a confined arena, so they get a session's copies.
            Backend.super.run(problem, device, tiling, outputs);
            return;
        }
        Tensor statistics =
                Tensor.allocate(DataType.FLOAT32, statistics(problem).shape());
        forward(problem, tiling, outputs, statistics);
        if (!problem.gradients().isEmpty()) {
            backward(problem, tiling, problem.gradients(), outputs, statistics);
        }
    }
}
