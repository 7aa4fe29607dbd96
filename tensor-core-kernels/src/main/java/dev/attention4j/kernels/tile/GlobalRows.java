package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.I64;
import dev.attention4j.kernels.ptx.Pred;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * The rows in device memory that a tile mirrors.
 *
 * @param address finds a row of the tile, also one that does not exist
 * @param count how many of the tile's rows exist; it may be negative, or more than the tile has
 * @param skipped how many of the first rows are missing all the same, if any can be
 * @param run the rows lie {@code rowStride} bytes apart within each aligned run of this many, a power of two
 * @param accessBytes up to 16 if rows are contiguous and that divides their addresses and size; else those of one
 *     element. Rows that are padded with zeros up to a multiple of it count as that long.
 */
public record GlobalRows(
        Element type,
        Function<I32, Global> address,
        I32 count,
        Optional<I32> skipped,
        int run,
        I64 rowStride,
        I64 columnStride,
        int accessBytes) {
    /** The run of rows that are evenly spaced throughout. */
    public static final int UNBROKEN = 1 << 30;

    /** Rows of which none is skipped. */
    public GlobalRows(
            Element type,
            Function<I32, Global> address,
            I32 count,
            int run,
            I64 rowStride,
            I64 columnStride,
            int accessBytes) {
        this(type, address, count, Optional.empty(), run, rowStride, columnStride, accessBytes);
    }

    /** The same, but that so many of the first rows do not exist. */
    public GlobalRows skipping(I32 rows) {
        return new GlobalRows(type, address, count, Optional.of(rows), run, rowStride, columnStride, accessBytes);
    }

    /** The same rows from a column on, which is a multiple of 16. */
    public GlobalRows from(int column) {
        return column == 0 ? this : from(count.ptx().of(column));
    }

    public GlobalRows from(I32 column) {
        return new GlobalRows(
                type,
                address.andThen(row -> row.plus(column, columnStride)),
                count,
                skipped,
                run,
                rowStride,
                columnStride,
                accessBytes);
    }

    /** Whether a row exists. */
    Pred has(I32 row) {
        return hasBelow(row).apply(0);
    }

    /** Whether the row so many further down than one exists. */
    IntFunction<Pred> hasBelow(I32 row) {
        I32 remaining = count.minus(row);
        Optional<I32> missing = skipped.map(first -> first.minus(row));
        return down -> {
            Pred beforeEnd = remaining.ge(down + 1);
            return missing.map(rows -> beforeEnd.and(rows.lt(down + 1))).orElse(beforeEnd);
        };
    }

    /** Stores so many columns of a warp's strips straight from their registers. */
    public void store(Accumulator values, int columns) {
        List<I32> rows = values.strips().rows();
        I32 first = Accumulator.firstColumn(count.ptx());
        for (int r = 0; r < rows.size(); r++) {
            Row row = row(rows.get(r), first, columns);
            for (int c = 0; Accumulator.columnOffset(c) < columns; c += 2) {
                row.store(Accumulator.columnOffset(c), values.get(r, c), values.get(r, c + 1));
            }
        }
    }

    /** One row of so many columns, as seen from one of them. */
    public Row row(I32 row, I32 column, int columns) {
        return new Row(
                this,
                address.apply(row).plus(column, columnStride),
                row.lt(count).select(column.negate().plus(columns), 0));
    }

    /**
     * The rest of a row. Each access takes neighbouring elements, from a column that is a multiple of their number.
     *
     * @param length none if the row does not exist
     */
    public record Row(GlobalRows rows, Global start, I32 length) {
        /** Gives zeros for the elements that do not exist, or else the row's padding. */
        public List<F32> load(int offset, int count) {
            List<F32> values = new ArrayList<>();
            int width = width(count);
            for (int n = offset; n < offset + count; n += width) {
                I32[] words = at(n).load(width * rows.type.bytes(), length.ge(n + 1));
                IntStream.range(0, width).forEach(which -> values.add(rows.type.widen(words, which)));
            }
            return values;
        }

        public void store(int offset, F32... values) {
            int width = width(values.length);
            for (int n = 0; n < values.length; n += width) {
                rows.type.store(at(offset + n), length.ge(offset + n + 1), Arrays.copyOfRange(values, n, n + width));
            }
        }

        private int width(int count) {
            return Math.min(count, rows.accessBytes / rows.type.bytes());
        }

        private Global at(int offset) {
            boolean contiguous = rows.accessBytes > rows.type.bytes();
            return contiguous ? start.plus(offset * rows.type.bytes()) : start.plus(rows.columnStride.times(offset));
        }
    }
}
