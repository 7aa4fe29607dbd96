package dev.attention4j.internal.problem;

import dev.attention4j.Coverage;
import dev.attention4j.Options;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.function.Diagonals;

/**
 * Causality and the sliding window as one rule: the query at position {@code p} sees the keys from {@code p - left} to
 * {@code p + right}. Neither side is negative, and an open side is {@link #OPEN}, which no sum here overflows.
 */
public record Band(long left, long right) {
    public static final long OPEN = 1L << 62;

    public static Band of(Options options) {
        return new Band(side(options.windowLeft()), options.isCausal() ? 0 : side(options.windowRight()));
    }

    /** Returns the part of this band that lies within a window too. */
    Band within(Diagonals window) {
        return new Band(Math.min(left, window.left()), Math.min(right, window.right()));
    }

    public boolean limitsLeft() {
        return left < OPEN;
    }

    public boolean limitsRight() {
        return right < OPEN;
    }

    /** Returns the keys that at least one of these queries sees. */
    public Range keysSeenBy(Sequence sequence, Range queries) {
        return queries.isEmpty()
                ? new Range(0, 0)
                : new Range(firstKey(sequence, queries.from()), endKey(sequence, queries.to()));
    }

    /** Returns where the keys start that the queries from this one on see. */
    public long firstKey(Sequence sequence, long firstQuery) {
        return Math.clamp(firstQuery + sequence.offset() - left, 0, sequence.keyLength());
    }

    /** Returns where the keys end that the queries before this one see. */
    public long endKey(Sequence sequence, long endQuery) {
        return Math.clamp(endQuery + sequence.offset() + right, 0, sequence.keyLength());
    }

    /** Returns the queries that see at least one of these keys. */
    public Range queriesSeeing(Sequence sequence, Range keys) {
        long first = keys.from() - sequence.offset();
        long last = keys.to() - 1 - sequence.offset();
        return keys.isEmpty()
                ? new Range(0, 0)
                : new Range(first - right, last + left + 1).within(sequence.queryLength());
    }

    /** Returns the coverage of a tile that lies within the sequence. */
    public Coverage coverage(Sequence sequence, Range queries, Range keys) {
        return coverage(sequence, queries.from(), queries.to(), keys.from(), keys.to());
    }

    /** Returns the same for ranges that are given by their bounds. */
    public Coverage coverage(Sequence sequence, long firstQuery, long endQuery, long firstKey, long endKey) {
        long first = firstQuery + sequence.offset();
        long last = endQuery - 1 + sequence.offset();
        if (endQuery <= firstQuery || endKey <= firstKey || endKey <= first - left || firstKey > last + right) {
            return Coverage.HIDDEN;
        }
        return firstKey >= last - left && endKey - 1 <= first + right ? Coverage.FULL : Coverage.PARTIAL;
    }

    private static long side(long reach) {
        return reach == Options.NO_LIMIT ? OPEN : Math.min(reach, OPEN);
    }
}
