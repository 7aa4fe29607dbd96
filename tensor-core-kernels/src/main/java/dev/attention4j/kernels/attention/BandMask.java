package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.I32;

/**
 * Lengths, causality and the sliding window as one rule: row {@code i} sees the columns from {@code i + low} to {@code
 * i + high}. Rows are queries and columns keys, or the other way round once transposed.
 */
public record BandMask(I32 rows, I32 columns, I32 low, I32 high) {
    public BandMask transposed() {
        return new BandMask(columns, rows, high.negate(), low.negate());
    }

    /** The first column that a row sees. */
    public I32 from(I32 row) {
        return row.plus(low).max(0);
    }

    /** The column after the last that a row sees; it may lie before {@link #from}. */
    public I32 to(I32 row) {
        return row.plus(high).plus(1).min(columns);
    }

    /** Bit n tells whether the row sees column {@code start + n}. */
    I32 bits(I32 row, I32 start) {
        I32 ones = row.ptx().of(-1);
        I32 fromFirst = ones.shl(row.plus(low).minus(start).max(0));
        I32 pastLast = ones.shl(to(row).minus(start).max(0));
        return fromFirst.and(pastLast.not());
    }
}
