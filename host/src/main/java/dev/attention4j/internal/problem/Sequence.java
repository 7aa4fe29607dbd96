package dev.attention4j.internal.problem;

/**
 * One member of the batch.
 *
 * @param queryStart its first row on the length axis of q; 0 unless packed
 * @param keyStart its first row on the length axis of k and v; 0 unless packed
 * @param offset the position of its first query among its keys
 * @param follows whether the offset is the keys less the queries, and so follows lengths that change on a card
 */
public record Sequence(long queryStart, long queryLength, long keyStart, long keyLength, long offset, boolean follows) {
    public Sequence(long queryStart, long queryLength, long keyStart, long keyLength, long offset) {
        this(queryStart, queryLength, keyStart, keyLength, offset, false);
    }
}
