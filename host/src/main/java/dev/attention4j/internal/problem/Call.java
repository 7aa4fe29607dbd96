package dev.attention4j.internal.problem;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Gradient;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.function.ReadScore;
import dev.attention4j.internal.memory.Tensors;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;

/**
 * A problem together with the caller's way of shaping its tensors. Engines write to {@link #targets}, and since a target
 * may be a {@linkplain StandIns stand-in}, the caller's outputs are complete only after {@link #deliver}.
 */
public record Call(Inputs inputs, Views views, Problem problem) {
    /**
     * Validates a call.
     *
     * @throws IllegalArgumentException naming the first thing that is wrong
     */
    public static Call of(Inputs inputs, Options options, Set<Gradient> gradients) {
        return of(inputs, options, gradients, StandIns.HOST);
    }

    /** Validates a call whose stand-ins, if it needs any, lie elsewhere than on the host. */
    public static Call of(Inputs inputs, Options options, Set<Gradient> gradients, StandIns standIns) {
        return Describer.describe(inputs, options, gradients, standIns);
    }

    /** Returns every gradient that a call has. */
    public static Set<Gradient> allGradients(Inputs inputs, Options options) {
        Set<Gradient> all = allGradients(inputs);
        options.score()
                .filter(score -> ReadScore.of(score).function().isTrained())
                .ifPresent(_ -> all.add(Gradient.TABLES));
        return all;
    }

    /** Returns every gradient that these inputs have. */
    public static Set<Gradient> allGradients(Inputs inputs) {
        Set<Gradient> all = EnumSet.of(Gradient.Q, Gradient.K, Gradient.V);
        inputs.bias().ifPresent(_ -> all.add(Gradient.BIAS));
        inputs.sinks().ifPresent(_ -> all.add(Gradient.SINKS));
        return all;
    }

    /** Returns a tensor with the type and shape that the caller has, or expects, in a slot. */
    public Tensor like(Slot slot) {
        return switch (slot) {
            case Q, DQ -> inputs.q();
            case K, DK -> inputs.k();
            case V, DV -> inputs.v();
            case DBIAS -> inputs.bias().orElseThrow();
            case DSINKS -> inputs.sinks().orElseThrow();
            case DTABLES -> Tensor.placeholder(DataType.FLOAT32, problem.trainedElements());
            default -> views.outward(slot, problem.like(slot));
        };
    }

    /** Requires elements, anywhere, in every input; dout may be missing if {@code doutLater}. */
    public void requireInputs(boolean doutLater) {
        boolean noDout = inputs.dout().isEmpty();
        require(doutLater || !noDout || !problem.has(Slot.DOUT), () -> "backward needs a dout");
        for (Slot slot : Slot.ALL) {
            if (problem.has(slot) && (slot != Slot.DOUT || !noDout)) {
                Tensors.requireUsable(slot, problem.tensor(slot));
            }
        }
    }

    public Call with(Problem other) {
        return new Call(inputs, views, other);
    }

    public Result newResult() {
        return new Result(allocate(Slot.OUT), allocate(Slot.LSE));
    }

    public Gradients newGradients(Set<Gradient> wanted) {
        Gradients gradients = Gradients.none();
        for (Gradient gradient : wanted) {
            gradients = gradients.with(gradient, allocate(Slot.of(gradient)));
        }
        return gradients;
    }

    /** Checks the caller's tensors for out and lse, and returns the engines' views of them. */
    public Map<Slot, Tensor> targets(Result result) {
        return targets(Outputs.of(result));
    }

    /** The same for all outputs; with a total, there is no result. */
    public Map<Slot, Tensor> targets(Result result, Gradients gradients) {
        return targets(problem.runsForward() ? Outputs.of(result, gradients) : Outputs.of(gradients));
    }

    /** The same for any outputs. */
    public Map<Slot, Tensor> targets(Map<Slot, Tensor> given) {
        Map<Slot, Tensor> targets = Outputs.map(given, this::target);
        if (problem.trainedElements() == 0 && targets.containsKey(Slot.DTABLES)) {
            targets = new EnumMap<>(targets);
            targets.remove(Slot.DTABLES);
        }
        return targets;
    }

    /** Checks the caller's tensor for one output, and returns the engines' view of it. */
    public Tensor target(Slot slot, Tensor tensor) {
        if (!isResult(slot, tensor)) {
            Checks.requireLike(slot, tensor, like(slot));
        }
        Outputs.requireDistinct(slot, tensor);
        return views.target(slot, tensor);
    }

    /** Completes the caller's outputs from the targets that an engine has written. */
    public void deliver(Map<Slot, Tensor> targets, Map<Slot, Tensor> outputs) {
        for (Slot slot : Slot.ALL) {
            if (outputs.containsKey(slot)) {
                deliver(targets, slot, outputs.get(slot));
            }
        }
    }

    /** Completes one of the caller's outputs, if it has a target. Unless that is a stand-in, there is nothing to do. */
    public void deliver(Map<Slot, Tensor> targets, Slot slot, Tensor output) {
        if (targets.containsKey(slot)) {
            views.deliver(slot, targets.get(slot), output);
        }
    }

    /** Recognises a right out or lse without the views that {@link #like} allocates. */
    private boolean isResult(Slot slot, Tensor tensor) {
        Tensor q = inputs.q();
        int last = q.rank() - 1;
        boolean right = slot == Slot.LSE
                ? tensor.type() == DataType.FLOAT32 && tensor.rank() == last
                : slot == Slot.OUT
                        && tensor.type() == q.type()
                        && tensor.rank() == q.rank()
                        && tensor.size(last) == problem.valueSize();
        for (int axis = 0; right && axis < last; axis++) {
            right = tensor.size(axis) == q.size(axis);
        }
        return right;
    }

    private Tensor allocate(Slot output) {
        return Tensor.allocate(like(output).type(), like(output).shape());
    }
}
