package dev.attention4j.internal.function;

import dev.attention4j.Coverage;
import dev.attention4j.internal.base.Range;
import java.util.Optional;

/**
 * The sliding window that a mask function spells out: it shows just the keys from {@code p - left} to {@code p + right}. That
 * holds for positions and keys within {@link #REACH} of 0, and a side that shows them all is {@link Long#MAX_VALUE}.
 */
public record Diagonals(long left, long right) {
    public static final long REACH = 1 << 29;

    /** No {@code p - j} is this large. */
    private static final long FARTHEST = 2 * REACH;

    /** Returns the window, if intervals prove that there is one. */
    static Optional<Diagonals> of(MaskBounds bounds) {
        var first = new Range(0, 1);
        if (bounds.dependsOn(Op.BATCH)
                || bounds.dependsOn(Op.HEAD)
                || bounds.mayFail()
                || !bounds.isAlongDiagonals(first, first, new Range(-FARTHEST, FARTHEST + 1), new Range(0, REACH))) {
            return Optional.empty();
        }
        return side(bounds, 1).flatMap(left -> side(bounds, -1).map(right -> new Diagonals(left, right)));
    }

    /** Returns how far a query may move from key 0 in one direction and still see it, if it never sees it beyond. */
    private static Optional<Long> side(MaskBounds bounds, int direction) {
        long shown = -1;
        long hidden = FARTHEST + 1;
        while (hidden - shown > 1) {
            long middle = (shown + hidden) / 2;
            if (coverage(bounds, 0, direction * middle) == Coverage.FULL) {
                shown = middle;
            } else {
                hidden = middle;
            }
        }
        if (shown == FARTHEST) {
            return Optional.of(Long.MAX_VALUE);
        }
        boolean ends = shown >= 0 && coverage(bounds, direction * hidden, direction * FARTHEST) == Coverage.HIDDEN;
        return ends ? Optional.of(shown) : Optional.empty();
    }

    /** Says whether the positions from one to another, in either order, see key 0. */
    private static Coverage coverage(MaskBounds bounds, long one, long other) {
        return bounds.coverage(0, 0, new Range(Math.min(one, other), Math.max(one, other) + 1), new Range(0, 1));
    }
}
