package dev.attention4j.internal.plan;

import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.Counters;
import dev.attention4j.Options;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The session of a prepared call. It spares the engine two things: an empty problem, which gets a passing session of
 * its own, and a mask whose summary outgrows its buffer, for which the session is opened anew.
 */
public final class Workspace implements AutoCloseable {
    private final Planner planner;
    private final Options options;
    private final Optional<WorkQueue> stream;
    private Route route;
    private Optional<ResidentCall> main;
    private Optional<ResidentCall> empty = Optional.empty();
    private Problem current;
    private Counters spent = Counters.ZERO;
    private boolean closed;

    public Workspace(Planner planner, Problem capacity, Options options, Optional<WorkQueue> stream) {
        this.stream = stream;
        this.planner = planner;
        this.route = route(Capacity.of(capacity).withoutElements(), options);
        this.options = options.withDevice(route.device().id());
        this.main = Optional.of(route.open(stream));
        this.current = route.problem();
    }

    public Route route() {
        return route;
    }

    public Problem current() {
        return current;
    }

    public ResidentCall resident() {
        requireOpen();
        return empty.or(() -> main)
                .orElseThrow(() -> new IllegalStateException("the last upload failed; upload again"));
    }

    public void requireOpen() {
        requireState(!closed, "this prepared call is closed");
    }

    public void requireFits(Problem problem) {
        requireOpen();
        Capacity.require(problem, route.problem());
    }

    /** Uploads every input of a problem that fits. */
    public void load(Problem problem) {
        empty.ifPresent(ResidentCall::close);
        empty = Optional.empty();
        if (problem.isEmpty()) {
            empty = Optional.of(route.forProblem(problem).open());
        } else if (main.isEmpty() || Capacity.summaryWords(problem) > Capacity.summaryWords(route.problem())) {
            closeMain();
            route = route(route.problem().withRule(Capacity.of(problem).rule()), options);
            main = Optional.of(route.open(stream));
        }
        update(problem, problem.inputSlots());
    }

    /** Uploads some inputs of a problem that has the current one's shapes. */
    public void update(Problem problem, Set<Slot> inputs) {
        resident().load(route.target().tiled(problem), inputs);
        current = problem.withoutElements();
    }

    public Counters counters() {
        requireOpen();
        return spent.plus(main.map(ResidentCall::counters).orElse(Counters.ZERO));
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            empty.ifPresent(ResidentCall::close);
            closeMain();
        }
    }

    private Route route(Problem capacity, Options where) {
        Optional<Place> card = planner.cardOf(stream, Map.of(), Map.of());
        return planner.route(capacity, where, Planner.Residence.STAGED, card);
    }

    private void closeMain() {
        Optional<ResidentCall> closing = main;
        main = Optional.empty();
        closing.ifPresent(resident -> {
            spent = spent.plus(resident.counters());
            resident.close();
        });
    }
}
