package dev.attention4j.internal.plan;

import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.engine.HostPasses;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumMap;
import java.util.Map;
import java.util.Set;

/** The passes of a prepared call that is too large for its device. Nothing stays there, so backward repeats forward. */
record ChunkedPasses(Route capacity) implements HostPasses {
    @Override
    public void forward(Problem problem, Map<Slot, Tensor> outputs) {
        backward(problem, Set.of(), outputs);
    }

    @Override
    public void backward(Problem problem, Set<Gradient> wanted, Map<Slot, Tensor> outputs) {
        Problem asked =
                (wanted.isEmpty() ? problem.without(Slot.DOUT).without(Slot.DLSE) : problem).withGradients(wanted);
        Map<Slot, Tensor> written = new EnumMap<>(outputs);
        written.keySet().retainAll(asked.outputs());
        capacity.forProblem(asked).run(written);
    }
}
