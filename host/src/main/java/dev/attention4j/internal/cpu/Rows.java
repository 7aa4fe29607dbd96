package dev.attention4j.internal.cpu;

import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.problem.Problem;

/**
 * Query rows of one sequence that read the same keys. The heads of a group take turns within each query, so that one
 * read of K and V serves them all.
 *
 * @param heads how many heads take turns, from {@code firstHead}
 * @param from the first row, counted in that order
 */
record Rows(int batch, int firstHead, int heads, long from, long count) {
    /** Returns all the rows that share a key head. */
    static Rows ofGroup(Problem problem, int batch, int keyHead) {
        int group = problem.group();
        return new Rows(
                batch, keyHead * group, group, 0, problem.sequence(batch).queryLength() * group);
    }

    int head(int row) {
        return firstHead + (int) ((from + row) % heads);
    }

    long query(int row) {
        return (from + row) / heads;
    }

    Range queries() {
        return new Range(from / heads, Math.ceilDiv(from + count, heads));
    }

    /** Returns the byte offset of a row in a tensor shaped as q or lse. */
    long offset(Problem problem, Tensor tensor, int row) {
        return problem.queryRow(tensor, batch, head(row), query(row));
    }

    long blocks(int size) {
        return Math.ceilDiv(count, size);
    }

    /** Returns one of the blocks of {@code size} rows; the last may be short. */
    Rows block(long index, int size) {
        return new Rows(batch, firstHead, heads, from + index * size, Math.min(size, count - index * size));
    }
}
