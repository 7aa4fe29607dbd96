package dev.attention4j.internal.cpu;

import dev.attention4j.internal.problem.Problem;

/**
 * Numbers the blocks of query rows of a whole problem. The blocks of a key head are neighbours, so that its keys stay in
 * the cache, and they run backwards, so that causal work ends on its shortest tasks.
 */
final class Blocks {
    private int blockM;
    private int sequences;

    /** The number of each sequence's first block, and then the count of all. */
    private long[] starts = new long[1];

    static long count(Problem problem, int blockM) {
        long count = 0;
        for (int batch = 0; batch < problem.batch(); batch++) {
            count += ofSequence(problem, batch, blockM);
        }
        return count;
    }

    /** Numbers the blocks of another problem. */
    void number(Problem problem, int newBlockM) {
        blockM = newBlockM;
        sequences = problem.batch();
        if (starts.length <= sequences) {
            starts = new long[sequences + 1];
        }
        for (int batch = 0; batch < sequences; batch++) {
            starts[batch + 1] = starts[batch] + ofSequence(problem, batch, blockM);
        }
    }

    long count() {
        return starts[sequences];
    }

    /** Points {@code rows} at a block of the problem that was numbered. */
    void find(Problem problem, long number, Rows rows) {
        int batch = sequenceOf(number);
        long perHead = (starts[batch + 1] - starts[batch]) / problem.keyHeads();
        long within = number - starts[batch];
        rows.selectGroup(problem, batch, (int) (within / perHead));
        rows.selectBlock(rows, perHead - 1 - within % perHead, blockM);
    }

    private static long ofSequence(Problem problem, int batch, int blockM) {
        return Math.ceilDiv(problem.sequence(batch).queryLength() * problem.group(), blockM) * problem.keyHeads();
    }

    /** Finds the last sequence that starts at or before a block; empty ones share their start with the next. */
    private int sequenceOf(long number) {
        int low = 0;
        int high = sequences;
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
