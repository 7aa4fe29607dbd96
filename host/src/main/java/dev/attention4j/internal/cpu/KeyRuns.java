package dev.attention4j.internal.cpu;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.lang.foreign.MemorySegment;

/**
 * A tile's keys as runs that follow each other in memory: one for each page, or one in all. It finds them once for k, v
 * and their scales, with one division, where {@link Problem#keyRow} makes two for each.
 */
final class KeyRuns {
    /** Each run's first row in the tile, and then the count of all rows. */
    private final int[] starts;

    /** Each run's index on the first axis. */
    private final long[] pages;

    private int count;
    private int keyHead;

    /** The first run's index on the length axis; that of the others is 0. */
    private long firstRow;

    @SuppressWarnings("UnusedVariable") // It keeps the JIT from dropping the reads.
    private int touched;

    KeyRuns(int tileKeys) {
        starts = new int[tileKeys + 1];
        pages = new long[tileKeys];
    }

    void find(Problem problem, Rows block, long from, int keys) {
        keyHead = block.firstHead() / problem.group();
        if (!problem.storage().pagedKeys()) {
            firstRow = problem.sequence(block.batch()).keyStart() + from;
            pages[0] = block.batch();
            starts[1] = keys;
            count = 1;
            return;
        }
        Tensor table = problem.tensor(Slot.PAGE_TABLE);
        long pageSize = problem.pageSize();
        long firstEntry = from / pageSize;
        firstRow = from - firstEntry * pageSize;
        for (count = 0; starts[count] < keys; count++) {
            long entry = Elements.offset(table, block.batch(), 0, 0, firstEntry + count);
            pages[count] = Elements.getInteger(table.type(), table.memory(), entry);
            starts[count + 1] = (int) Math.min(keys, (count + 1) * pageSize - firstRow);
        }
    }

    /**
     * Reads the first byte of each run. Java has no prefetch, but in so short a loop the cache misses of scattered pages
     * overlap, which those of the copies do not.
     */
    void prefetch(Tensor tensor) {
        MemorySegment memory = tensor.memory();
        long first = Elements.offset(tensor, 0, keyHead, 0, 0);
        long pageBytes = tensor.stride(0) * tensor.type().bytes();
        int sum = 0;
        for (int run = 1; run < count; run++) {
            sum += memory.get(JAVA_BYTE, first + pages[run] * pageBytes);
        }
        touched = sum;
    }

    int count() {
        return count;
    }

    /** Returns a run's first row in the tile. */
    int start(int run) {
        return starts[run];
    }

    int length(int run) {
        return starts[run + 1] - starts[run];
    }

    /** Returns the byte offset of a run in a tensor that has a row for each key. */
    long offset(Tensor tensor, int run) {
        return Elements.offset(tensor, pages[run], keyHead, run == 0 ? firstRow : 0, 0);
    }
}
