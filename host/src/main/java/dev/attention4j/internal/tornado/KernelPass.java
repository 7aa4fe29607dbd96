package dev.attention4j.internal.tornado;

import dev.attention4j.internal.problem.Problem;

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
        return prepare(problem, summary, 0);
    }

    /** The same with the grids of a capacity, which a captured graph cannot change. */
    void prepareWithin(Problem capacity, Problem problem, SummaryLayout summary) {
        prepare(problem, summary, (int) cut.mostItems(capacity));
    }

    private boolean prepare(Problem problem, SummaryLayout summary, int leastItems) {
        LaunchWriter writer = new LaunchWriter(step.launch());
        writer.describe(problem, buffers, summary);
        int items = writer.list(problem, cut, leastItems);
        step.resize(sizing.units(problem, Math.max(1, items)));
        return items > 0;
    }
}
