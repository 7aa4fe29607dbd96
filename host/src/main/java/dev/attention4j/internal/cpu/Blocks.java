package dev.attention4j.internal.cpu;

import dev.attention4j.internal.problem.Problem;
import java.util.Arrays;

/**
 * Numbers the blocks of query rows of a whole problem, so that the work ends on its shortest tasks: the sequences with
 * the heaviest blocks come first, and a key head's blocks run backwards, for causal work. They are neighbours, so that
 * its keys stay in the cache.
 */
final class Blocks {
    private int blockM;
    private int sequences;

    /** The sequences in their order: in the low half of each element, under what it is sorted by. */
    private long[] order = new long[0];

    /** The number of each one's first block, and then the count of all. */
    private long[] starts = new long[1];

    static long count(Problem problem, int blockM) {
        long count = 0;
        for (int batch = 0; batch < problem.batch(); batch++) {
            count += ofSequence(problem, batch, blockM);
        }
        return count;
    }

    /** Returns the multiplications of a sequence's average block. */
    static double weight(Problem problem, int batch, int blockM) {
        long blocks = ofSequence(problem, batch, blockM);
        return blocks == 0 ? 0 : Tilings.multiplications(problem, batch) / (double) blocks;
    }

    /** Numbers the blocks of another problem. */
    void number(Problem problem, int newBlockM) {
        blockM = newBlockM;
        sequences = problem.batch();
        if (starts.length <= sequences) {
            order = new long[sequences];
            starts = new long[sequences + 1];
        }
        for (int batch = 0; batch < sequences; batch++) {
            long heaviestFirst = -Float.floatToIntBits((float) weight(problem, batch, blockM));
            order[batch] = (heaviestFirst << Integer.SIZE) | batch;
        }
        Arrays.sort(order, 0, sequences);
        for (int n = 0; n < sequences; n++) {
            starts[n + 1] = starts[n] + ofSequence(problem, (int) order[n], blockM);
        }
    }

    long count() {
        return starts[sequences];
    }

    /** Points {@code rows} at a block of the problem that was numbered. */
    void find(Problem problem, long number, Rows rows) {
        int place = placeOf(number);
        long perHead = (starts[place + 1] - starts[place]) / problem.keyHeads();
        long within = number - starts[place];
        rows.selectGroup(problem, (int) order[place], (int) (within / perHead));
        rows.selectBlock(rows, perHead - 1 - within % perHead, blockM);
    }

    private static long ofSequence(Problem problem, int batch, int blockM) {
        return Math.ceilDiv(problem.sequence(batch).queryLength() * problem.group(), blockM) * problem.keyHeads();
    }

    /** Finds the last sequence that starts at or before a block; empty ones share their start with the next. */
    private int placeOf(long number) {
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
