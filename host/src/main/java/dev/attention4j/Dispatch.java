package dev.attention4j;

import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.QueueStandIns;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Outputs;
import dev.attention4j.internal.problem.Sequences;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;

/** One call of {@link Attention}, from its description to its results, wherever its tensors lie. */
final class Dispatch implements AutoCloseable {
    private final Planner planner;
    private final Inputs inputs;
    private final Options options;
    private final Set<Gradient> wanted;
    private final UnaryOperator<Call> adjust;
    private final Optional<WorkQueue> stream;
    private final QueueStandIns standIns;
    private Call call;

    Dispatch(Planner planner, Inputs inputs, Options options, Set<Gradient> wanted) {
        this(planner, inputs, options, wanted, UnaryOperator.identity());
    }

    /** @param adjust changes the description, as a forward that saves and its backward need */
    Dispatch(Planner planner, Inputs inputs, Options options, Set<Gradient> wanted, UnaryOperator<Call> adjust) {
        this.planner = planner;
        this.inputs = inputs;
        this.options = options;
        this.wanted = wanted;
        this.adjust = adjust;
        stream = queueOf(options);
        standIns = new QueueStandIns(stream, planner);
        describe(inputs);
    }

    static Optional<WorkQueue> queueOf(Options options) {
        return options.stream().map(stream -> stream.queue);
    }

    /** Allocates a tensor that the garbage collector frees, on the card of another or else on the host. */
    static Tensor allocateBeside(Planner planner, Tensor other, Tensor like) {
        return Tensors.isOnCard(other) && like.elements() > 0
                ? planner.cardOf(other).allocate(Tensors.bytes(like)).tensor(like.type(), like.shape())
                : Tensor.allocate(like.type(), like.shape());
    }

    Call call() {
        return call;
    }

    Result newResult() {
        return new Result(
                allocateBeside(planner, inputs.q(), call.like(Slot.OUT)),
                allocateBeside(planner, inputs.q(), call.like(Slot.LSE)));
    }

    Gradients newGradients() {
        Gradients gradients = Gradients.none();
        for (Gradient gradient : wanted) {
            gradients = gradients.with(gradient, allocateBeside(planner, inputs.q(), call.like(Slot.of(gradient))));
        }
        return gradients;
    }

    /** Returns the queue on a card that the call is ordered by, if its stream or any of its tensors is on one. */
    Optional<WorkQueue> cardQueue(Map<Slot, Tensor> outputs) {
        Optional<Place> card = planner.cardOf(stream, call.problem().inputs(), outputs);
        return card.isEmpty() ? Optional.empty() : stream.or(() -> card.map(Place::defaultQueue));
    }

    Route route(Optional<WorkQueue> queue) {
        return planner.route(call.problem(), options, Planner.Residence.HOST, queue.map(WorkQueue::place));
    }

    void run(Map<Slot, Tensor> outputs) {
        run(outputs, Map.of(), options);
    }

    /**
     * Runs the call, or records it.
     *
     * @param saved tensors for the saved slots, as engines see them
     * @param where the options, perhaps with the device fixed
     */
    void run(Map<Slot, Tensor> outputs, Map<Slot, Tensor> saved, Options where) {
        Map<Slot, Tensor> targets = Outputs.join(call.targets(outputs), saved);
        Outputs.requireWritable(outputs);
        Optional<WorkQueue> queue = cardQueue(outputs);
        if (queue.isPresent()) {
            queue.get().submit(() -> runOnCard(outputs, targets, where, queue.get()));
        } else if (stream.isPresent() && stream.get().isCapturing()) {
            stream.get().submit(() -> {
                try (var again = new Dispatch(planner, inputs, options, wanted, adjust)) {
                    again.run(outputs, saved, where);
                }
            });
        } else {
            stream.ifPresent(WorkQueue::synchronize);
            planner.route(call.problem(), where).run(targets);
            call.deliver(targets, outputs);
        }
    }

    @Override
    public void close() {
        standIns.close();
    }

    private void runOnCard(Map<Slot, Tensor> outputs, Map<Slot, Tensor> targets, Options where, WorkQueue queue) {
        Optional<Place> card = Optional.of(queue.place());
        Route route = planner.route(call.problem(), where, Planner.Residence.HOST, card);
        if (call.problem().hasTablesOnDevice()
                && !route.target().runsOn(queue, call.problem())
                && !queue.isCapturing()) {
            describe(Sequences.onHost(inputs));
            route = planner.route(
                    call.problem(), where.withDevice(route.device().id()), Planner.Residence.HOST, card);
        }
        route.run(targets, queue);
        call.deliver(targets, outputs);
        queue.flush();
    }

    private void describe(Inputs given) {
        call = adjust.apply(Call.of(given, options, wanted, standIns));
        call.requireInputs(false);
    }
}
