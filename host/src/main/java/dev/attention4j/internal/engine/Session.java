package dev.attention4j.internal.engine;

import dev.attention4j.Counters;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;

/**
 * An engine's kernels and scratch memory, with the one primitive that every call stands on. Problems within the capacity
 * that it was opened for allocate nothing, and soon compile nothing. Used by one thread at a time, not always the same.
 */
public interface Session extends AutoCloseable {
    /**
     * Enqueues passes over operands that lie where the {@link #store} takes them, and writes every element of their
     * results. What one pass hands to another travels in those, so calls of any number of problems may take turns.
     *
     * @param results OUT, LSE, the saved slots and the gradients; those that the passes neither read nor write may be
     *     absent
     * @param queue that of the session; or another of its place, once {@link #prepare} has finished for this problem
     */
    void enqueue(Set<Pass> passes, Problem problem, Map<Slot, Tensor> results, WorkQueue queue);

    /**
     * Runs passes as {@link #enqueue} does, and waits. Returns the milliseconds of each kernel by the device's own clock,
     * which for an engine on the host is the caller's; its kernels are its passes.
     */
    default SequencedMap<String, Double> profile(
            Set<Pass> passes, Problem problem, Map<Slot, Tensor> results, WorkQueue queue) {
        SequencedMap<String, Double> times = new LinkedHashMap<>();
        for (Pass pass : EnumSet.copyOf(passes)) {
            long start = System.nanoTime();
            enqueue(Set.of(pass), problem, results, queue);
            times.put(pass.name().toLowerCase(Locale.ROOT), (System.nanoTime() - start) / 1e6);
        }
        return times;
    }

    /** Does ahead, on the session's own queue, all that {@link #enqueue} would compile or send. */
    default void prepare(Set<Pass> passes, Problem problem, Map<Slot, Tensor> results) {}

    /** Returns memory for the operands that cannot stay where they are. */
    Store store();

    /** Returns whether it can run another problem just as a session opened for that one would; if so, it will. */
    boolean adopt(Problem problem);

    /** Returns the memory that it holds now. */
    long bytes();

    Counters counters();

    /** Returns what the driver tells of the forward kernel that ran last, if it tells anything. */
    default Optional<Occupancy> occupancy() {
        return Optional.empty();
    }

    @Override
    void close();
}
