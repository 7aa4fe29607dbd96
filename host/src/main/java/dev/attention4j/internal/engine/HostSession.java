package dev.attention4j.internal.engine;

import dev.attention4j.Counters;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.events.Trace;
import dev.attention4j.internal.mask.MaskRule;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Margins;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The session of an engine that computes on the host. Its passes are done when they return. */
public final class HostSession implements Session {
    private final HostPasses passes;
    private final QueueStore store;
    private Optional<MaskRule> summary = Optional.empty();

    public HostSession(HostPasses passes, WorkQueue queue) {
        this.passes = passes;
        this.store = new QueueStore(queue, QueueStore.Padding.NONE);
    }

    @Override
    public void enqueue(Set<Pass> wanted, Problem given, Map<Slot, Tensor> results, WorkQueue queue) {
        Trace trace = Trace.running();
        Problem problem = given;
        if (given.has(Slot.MASK)) {
            summary = wanted.contains(Pass.MASK) ? given.summarized().rule() : summary;
            boolean readsTensor = passes.readsDenseMasks() && store.takes(given.tensor(Slot.MASK));
            problem = readsTensor ? given : given.without(Slot.MASK).withRule(summary);
        }
        if (wanted.contains(Pass.FORWARD)) {
            passes.forward(problem, results);
            Margins.fill(problem, Slot.OUT, results.get(Slot.OUT));
            Margins.fill(problem, Slot.LSE, results.get(Slot.LSE));
        }
        if (wanted.contains(Pass.BACKWARD)) {
            passes.backward(problem, problem.gradients(), results);
            for (Gradient gradient : problem.gradients()) {
                Margins.fill(problem, Slot.of(gradient), results.get(Slot.of(gradient)));
            }
        }
        trace.ran(queue.place().device(), wanted, given);
    }

    @Override
    public Store store() {
        return store;
    }

    @Override
    public boolean adopt(Problem problem) {
        summary = Optional.empty();
        return true;
    }

    @Override
    public long bytes() {
        return store.bytes()
                + (summary.orElse(null) instanceof MaskSummary kept ? (long) kept.words().length * Integer.BYTES : 0);
    }

    @Override
    public Counters counters() {
        return store.counters();
    }

    @Override
    public void close() {
        store.close();
    }
}
