package dev.attention4j.internal.problem;

/**
 * One member of the batch.
 *
 * @param queryStart its first row on the length axis of q; 0 unless packed
 * @param keyStart its first row on the length axis of k and v; 0 unless packed
 * @param offset the position of its first query among its keys
 */
public record Sequence(long queryStart, long queryLength, long keyStart, long keyLength, long offset) {}
