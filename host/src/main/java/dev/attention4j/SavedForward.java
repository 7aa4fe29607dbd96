package dev.attention4j;

import static dev.attention4j.internal.base.Checks.require;
import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Outputs;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A forward pass that has kept what its backward needs: a few numbers for each query and, in 16 bits, what the rounding
 * of {@code out} lost. It refers to the inputs and the result, which must stay as they are until backward has run.
 *
 * <p>Backward runs on the same device and stream, runs no forward, overwrites nothing but its gradients, and may be called
 * again. On device tensors it only enqueues. Any thread may call, one at a time.
 */
public final class SavedForward implements AutoCloseable {
    private final Planner planner;
    private final Inputs inputs;
    private final Options options;
    private final Result result;
    private final Map<Slot, Tensor> saved = new EnumMap<>(Slot.class);
    private final List<Allocation> owned = new ArrayList<>();
    private boolean closed;

    SavedForward(Planner planner, Inputs inputs, Options given, Optional<Tensor> out) {
        require(inputs.total().isEmpty(), () -> "with a total, backward needs no forward; call Attention.backward");
        this.planner = planner;
        this.inputs = inputs;
        try (var dispatch = new Dispatch(planner, inputs, given, Set.of(Gradient.Q), SavedForward::forwardAlone)) {
            Call call = dispatch.call();
            Optional<WorkQueue> queue = dispatch.cardQueue(out.map(Outputs::of).orElse(Map.of()));
            Route route = dispatch.route(queue);
            options = given.withEngine(route.engine()).withDevice(route.device().id());
            Optional<WorkQueue> memory = queue.filter(_ -> Tensors.isOnCard(out.orElse(inputs.q())));
            result = new Result(
                    out.orElseGet(() -> allocate(memory, call.like(Slot.OUT))), allocate(memory, call.like(Slot.LSE)));
            require(
                    !call.problem().reads(result.out()),
                    () -> "out must not overlap an input of a forward that saves, since backward reads them all");
            route.target()
                    .saved(call.problem())
                    .forEach(slot ->
                            saved.put(slot, allocate(memory, call.problem().like(slot))));
            dispatch.run(Outputs.of(result), Map.copyOf(saved), options);
        } catch (RuntimeException e) {
            owned.forEach(Allocation::close);
            throw e;
        }
    }

    /** Returns forward's result. On a card, what of it was not the caller's own lasts only until {@link #close}. */
    public Result result() {
        return result;
    }

    /** Returns every gradient, in new tensors where q lies, given the gradient of the loss by {@code out}. */
    public synchronized Gradients backward(Tensor dout) {
        try (Dispatch dispatch = backwardOf(inputs.withDout(dout), Call.allGradients(inputs, options))) {
            Gradients gradients = dispatch.newGradients();
            dispatch.run(Outputs.of(gradients));
            return gradients;
        }
    }

    /** Writes those gradients that are present, and pays only for them. */
    public void backward(Tensor dout, Gradients into) {
        write(inputs.withDout(dout), into);
    }

    /** The same for a loss that also uses {@code lse}; see {@link Inputs#withDlse}. */
    public void backward(Tensor dout, Tensor dlse, Gradients into) {
        write(inputs.withDout(dout).withDlse(dlse), into);
    }

    /** Gives its memory to the stream's next calls, without waiting. A second call does nothing. */
    @Override
    public synchronized void close() {
        closed = true;
        saved.clear();
        owned.forEach(Allocation::close);
    }

    private synchronized void write(Inputs all, Gradients into) {
        if (!into.present().isEmpty()) {
            try (Dispatch dispatch = backwardOf(all, into.present())) {
                dispatch.run(Outputs.of(into));
            }
        }
    }

    private Dispatch backwardOf(Inputs all, Set<Gradient> wanted) {
        requireState(!closed, "this saved forward is closed");
        Map<Slot, Tensor> kept = Map.copyOf(saved);
        return new Dispatch(planner, all, options, wanted, call -> {
            Map<Slot, Tensor> operands = new EnumMap<>(call.problem().inputs());
            operands.putAll(kept);
            Outputs.of(result)
                    .forEach((slot, tensor) -> operands.put(slot, call.views().inward(slot, tensor)));
            return call.with(call.problem().withInputs(operands));
        });
    }

    private Tensor allocate(Optional<WorkQueue> queue, Tensor like) {
        if (queue.isEmpty() || like.elements() == 0) {
            return Tensor.allocate(like.type(), like.shape());
        }
        owned.add(queue.get().allocate(Tensors.bytes(like)));
        return owned.getLast().tensor(like.type(), like.shape());
    }

    private static Call forwardAlone(Call call) {
        return call.with(call.problem().without(Slot.DOUT).without(Slot.DLSE));
    }
}
