package dev.attention4j.internal.cpu;

import dev.attention4j.internal.problem.Problem;

/**
 * Numbers the blocks of query rows of a whole problem. The blocks of a key head are neighbours, so that its keys stay in
 * the cache, and they run backwards, so that causal work ends on its shortest tasks.
 */
final class Blocks {
    private final Problem problem;
    private final int blockM;

    /** The number of each sequence's first block, and then the count of all. */
    private final long[] starts;

    Blocks(Problem problem, int blockM) {
        this.problem = problem;
        this.blockM = blockM;
        starts = new long[problem.batch() + 1];
        for (int batch = 0; batch < problem.batch(); batch++) {
            starts[batch + 1] = starts[batch] + Rows.ofGroup(problem, batch, 0).blocks(blockM) * problem.keyHeads();
        }
    }

    long count() {
        return starts[starts.length - 1];
    }

    Rows get(long number) {
        int batch = sequenceOf(number);
        long perHead = (starts[batch + 1] - starts[batch]) / problem.keyHeads();
        long within = number - starts[batch];
        return Rows.ofGroup(problem, batch, (int) (within / perHead)).block(perHead - 1 - within % perHead, blockM);
    }

    /** Finds the last sequence that starts at or before a block; empty ones share their start with the next. */
    private int sequenceOf(long number) {
        int low = 0;
        int high = starts.length - 1;
        while (high - low > 1) {
            int middle = (low + high) >>> 1;
            if (starts[middle] <= number) {
                low = middle;
            } else {
                high = middle;
            }
        }
        return low;
    }
}
