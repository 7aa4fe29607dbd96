package dev.attention4j.internal.cpu;

import dev.attention4j.Tensor;
import dev.attention4j.internal.problem.Problem;

/**
 * Query rows of one sequence that read the same keys. The heads of a group take turns within each query, so that one
 * read of K and V serves them all. Its owner points it at other rows for each task.
 */
final class Rows {
    private int batch;
    private int firstHead;
    private int heads;
    private long from;
    private long count;

    /** Selects some queries of one head. */
    void selectQueries(int newBatch, int head, long firstQuery, long queries) {
        select(newBatch, head, 1, firstQuery, queries);
    }

    /** Selects all the rows that share a key head. */
    void selectGroup(Problem problem, int newBatch, int keyHead) {
        int group = problem.group();
        select(newBatch, keyHead * group, group, 0, problem.sequence(newBatch).queryLength() * group);
    }

    /** Selects one of the blocks of {@code size} rows that others have; the last may be short. */
    void selectBlock(Rows whole, long index, int size) {
        long skipped = index * size;
        select(whole.batch, whole.firstHead, whole.heads, whole.from + skipped, Math.min(size, whole.count - skipped));
    }

    int batch() {
        return batch;
    }

    int firstHead() {
        return firstHead;
    }

    /** Returns how many heads take turns. */
    int heads() {
        return heads;
    }

    long count() {
        return count;
    }

    int head(int row) {
        return firstHead + (int) ((from + row) % heads);
    }

    long query(int row) {
        return (from + row) / heads;
    }

    /** Returns the query after the last. */
    long endQuery() {
        return Math.ceilDiv(from + count, heads);
    }

    /** Returns the byte offset of a row in a tensor shaped as q or lse. */
    long offset(Problem problem, Tensor tensor, int row) {
        return problem.queryRow(tensor, batch, head(row), query(row));
    }

    long blocks(int size) {
        return Math.ceilDiv(count, size);
    }

    private void select(int newBatch, int newFirstHead, int newHeads, long newFrom, long newCount) {
        batch = newBatch;
        firstHead = newFirstHead;
        heads = newHeads;
        from = newFrom;
        count = newCount;
    }
}
