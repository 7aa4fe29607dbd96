package dev.attention4j.internal.tornado;

import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import java.util.List;

/**
 * A step of attention, and how to set it up for a problem.
 *
 * @param cut how its list of work is made
 */
record KernelPass(Step step, Buffers buffers, Cut cut, Sizing sizing) {
    interface Sizing {
        /** Returns the units of work of each kernel, given the items in the list; may add to the parameter block. */
        long[] units(Problem problem, int items);
    }

    /** Makes a pass whose grid is a multiple of its items. */
    KernelPass(Step step, Buffers buffers, Cut cut) {
        this(step, buffers, cut, (_, items) -> new long[] {items});
    }

    /** Writes the parameter block and sizes the grids, and returns whether the list has any work. */
    boolean prepare(Problem problem, SummaryLayout summary) {
        int items = write(problem, summary, 0);
        step.resize(sizing.units(problem, Math.max(1, items)));
        return items > 0;
    }

    /** The same with the grids of a capacity, which a captured graph cannot change. */
    void prepareWithin(Problem capacity, Problem problem, SummaryLayout summary) {
        var longest = new Sequence(0, capacity.queryCapacity(), 0, capacity.keyCapacity(), 0);
        int items = write(problem, summary, (int) cut.mostItems(capacity));
        step.resize(sizing.units(capacity.withSequences(List.of(longest)), items));
    }

    private int write(Problem problem, SummaryLayout summary, int leastItems) {
        LaunchWriter writer = new LaunchWriter(step.launch());
        writer.describe(problem, buffers, summary);
        return writer.list(problem, cut, leastItems);
    }
}
