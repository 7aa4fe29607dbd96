package dev.attention4j.internal.plan;

import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.Counters;
import dev.attention4j.Options;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Optional;
import java.util.Set;

/**
 * The session of a prepared call. It spares the engine two things: an empty problem, which gets a passing session of
 * its own, and a mask whose summary outgrows its buffer, for which the session is opened anew.
 */
public final class Workspace implements AutoCloseable {
    private final Planner planner;
    private final Options options;
    private Route route;
    private Optional<Session> main;
    private Optional<Session> empty = Optional.empty();
    private Problem current;
    private Counters spent = Counters.ZERO;
    private boolean closed;

    public Workspace(Planner planner, Problem capacity, Options options) {
        this.planner = planner;
        this.route = planner.route(Capacity.of(capacity), options);
        this.options = options.withDevice(route.device().id());
        this.main = Optional.of(route.open());
        this.current = capacity;
    }

    public Route route() {
        return route;
    }

    public Problem current() {
        return current;
    }

    public Session session() {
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
        empty.ifPresent(Session::close);
        empty = Optional.empty();
        if (problem.isEmpty()) {
            empty = Optional.of(route.target().open(problem));
        } else if (main.isEmpty() || Capacity.summaryWords(problem) > Capacity.summaryWords(route.problem())) {
            closeMain();
            route = planner.route(route.problem().withRule(Capacity.of(problem).rule()), options);
            main = Optional.of(route.open());
        }
        update(problem, problem.inputSlots());
    }

    /** Uploads some inputs of a problem that has the current one's shapes. */
    public void update(Problem problem, Set<Slot> inputs) {
        session().load(problem, inputs);
        current = problem;
    }

    public Counters counters() {
        requireOpen();
        return spent.plus(main.map(Session::counters).orElse(Counters.ZERO));
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            empty.ifPresent(Session::close);
            closeMain();
        }
    }

    private void closeMain() {
        Optional<Session> closing = main;
        main = Optional.empty();
        closing.ifPresent(session -> {
            spent = spent.plus(session.counters());
            session.close();
        });
    }
}
