package dev.attention4j.internal.engine;

import dev.attention4j.DataType;
import dev.attention4j.Device;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.Stream;

/** An engine that computes on host tensors where they lie. */
public abstract class HostBackend implements Backend {
    /** Returns the passes of a new session. */
    protected abstract HostPasses passes(Tiling tiling);

    @Override
    public String absence() {
        return "";
    }

    @Override
    public Session open(Problem capacity, Device device, Tiling tiling) {
        return new HostSession(passes(tiling), capacity, saved(capacity));
    }

    @Override
    public void run(Problem problem, Device device, Tiling tiling, Map<Slot, Tensor> outputs) {
        if (Stream.concat(problem.inputs().values().stream(), outputs.values().stream())
                .anyMatch(Segments::isConfined)) {
            // Workers may not touch a confined arena, so they get a session's copies.
            Backend.super.run(problem, device, tiling, outputs);
            return;
        }
        Map<Slot, Tensor> results = new EnumMap<>(outputs);
        saved(problem)
                .forEach(slot -> results.put(
                        slot,
                        Tensor.allocate(DataType.FLOAT32, problem.like(slot).shape())));
        HostPasses passes = passes(tiling);
        if (problem.runsForward()) {
            passes.forward(problem, results);
        }
        if (!problem.gradients().isEmpty()) {
            passes.backward(problem, problem.gradients(), results);
        }
    }
}
