package dev.attention4j;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.engine.HostPlace;
import dev.attention4j.internal.memory.Merger;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.QueueStandIns;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Outputs;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The calls of {@link Attention}, on any planner. */
record Calls(Planner planner) {
    static final Calls INSTALLED = new Calls(Planner.INSTALLED);

    Result forward(Inputs inputs, Options options) {
        try (var dispatch = new Dispatch(planner, inputs, options, Set.of())) {
            Result result = dispatch.newResult();
            dispatch.run(Outputs.of(result));
            return result;
        }
    }

    Gradients backward(Inputs inputs, Options options, Set<Gradient> wanted) {
        try (var dispatch = new Dispatch(planner, inputs, options, wanted)) {
            Gradients gradients = dispatch.newGradients();
            dispatch.run(Outputs.of(gradients));
            return gradients;
        }
    }

    void run(Inputs inputs, Options options, Set<Gradient> wanted, Map<Slot, Tensor> outputs) {
        try (var dispatch = new Dispatch(planner, inputs, options, wanted)) {
            dispatch.run(outputs);
        }
    }

    Plan plan(Inputs inputs, Options options, Set<Gradient> wanted) {
        Problem problem =
                Call.of(inputs, options, wanted, QueueStandIns.PLANNED).problem();
        // A machine without a card can plan for the pointers of one.
        Optional<Place> card = planner.hasCard()
                ? planner.cardOf(Dispatch.queueOf(options), problem.inputs(), Map.of())
                : Optional.empty();
        return planner.route(problem, options, Planner.Residence.HOST, card);
    }

    Result merge(List<Result> parts) {
        require(!parts.isEmpty(), () -> "merge needs at least one result");
        Tensor out = parts.getFirst().out();
        Merger.check(parts, out);
        parts.forEach(part -> Checks.requireLike("each out", part.out(), out));
        var merged = new Result(
                Dispatch.allocateBeside(planner, out, out),
                Dispatch.allocateBeside(planner, out, parts.getFirst().lse()));
        merge(parts, merged, Optional.empty());
        return merged;
    }

    void merge(List<Result> given, Result into, Optional<WorkQueue> stream) {
        List<Result> parts = List.copyOf(given);
        require(!parts.isEmpty(), () -> "merge needs at least one result");
        Merger.check(parts, parts.getFirst().out());
        Merger.checkTarget(into, parts);
        Outputs.requireWritable(Outputs.of(into));
        Optional<WorkQueue> queue = stream;
        for (Result result : Stream.concat(parts.stream(), Stream.of(into)).toList()) {
            Optional<Place> card = planner.cardOf(queue, Outputs.of(result), Map.of());
            queue = queue.or(() -> card.map(Place::defaultQueue));
        }
        WorkQueue chosen = queue.orElseGet(HostPlace.PROCESSOR::defaultQueue);
        chosen.submit(() -> chosen.merge(parts, into));
    }
}
