package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.GlobalRows;
import java.util.function.Function;

/**
 * One member of the batch, as a kernel sees it. Dense, padded and packed batches differ only in these values, and a
 * paged one only in how a key's row is found.
 *
 * @param band the keys that each query sees
 * @param offset with {@code offsetRest}, the position of the first query among the keys
 */
public record SequenceInfo(
        Variant variant, I32 batch, I32 queryStart, I32 keyStart, BandMask band, I32 offset, F32 offsetRest) {
    public static final int ENTRY_WORDS = 8;

    /** Lengths stay below this, so that no sum of two overflows. */
    public static final int LENGTH_LIMIT = 1 << 30;

    /** Rows of a length axis, on the host. */
    public record Span(long start, long length) {}

    /** Returns the words of operand SEQUENCES for a sequence in which position p sees p - left to p + right. */
    public static int[] entry(Span queries, Span keys, long offset, long left, long right) {
        int near = Math.clamp(offset, -LENGTH_LIMIT, LENGTH_LIMIT);
        return new int[] {
            (int) queries.start,
            (int) queries.length,
            (int) keys.start,
            (int) keys.length,
            (int) Math.clamp(offset - left, -queries.length, keys.length),
            (int) Math.clamp(offset + right, -queries.length, keys.length),
            near,
            Float.floatToRawIntBits((float) (offset - near))
        };
    }

    public static SequenceInfo load(Variant variant, I32 batch) {
        Global entry = Operand.SEQUENCES.address(batch.ptx()).plus(batch, ENTRY_WORDS * Integer.BYTES);
        I32[] spans = entry.load(16);
        I32[] reach = entry.plus(16).load(16);
        BandMask band = new BandMask(spans[1], spans[3], reach[0], reach[1]);
        return new SequenceInfo(variant, batch, spans[0], spans[2], band, reach[2], reach[3].asFloat());
    }

    public Ptx ptx() {
        return batch.ptx();
    }

    public I32 queryLength() {
        return band.rows();
    }

    public I32 keyLength() {
        return band.columns();
    }

    /** A query's row in a tensor whose leading axes are those of q. */
    public Global row(Operand operand, Query query) {
        return operand.at(batch, query.head(), queryStart.plus(query.index()));
    }

    /** The first key that some query sees. With {@link Feature#EVICTED_PAGES}, those before it may not be used. */
    public I32 firstLiveKey() {
        return band.low().max(0);
    }

    /** One element of such a row. */
    public Global element(Operand operand, Query query, I32 column) {
        return row(operand, query).plus(column, operand.stride(ptx(), Operand.COLUMN));
    }

    /** Finds one head's rows in a tensor shaped as k, v or their scales, from any first key on. */
    public Function<I32, GlobalRows> keyRows(Operand operand, I32 keyHead) {
        if (variant.pageSize() > 0) {
            return pagedRows(operand, keyHead, variant.pageSize());
        }
        Global head = operand.at(batch, keyHead, keyStart);
        return first -> rows(
                operand,
                row -> head.plus(first.plus(row), operand.stride(ptx(), Operand.ROW)),
                keyLength().minus(first),
                GlobalRows.UNBROKEN);
    }

    private Function<I32, GlobalRows> pagedRows(Operand operand, I32 keyHead, int pageSize) {
        Global table = Operand.PAGE_TABLE.at(batch);
        Global head = operand.ofHead(keyHead);
        I32 lastKey = keyLength().minus(1).max(0);
        Function<I32, Global> address = key -> {
            I32 page = table.plus(key.min(lastKey).div(pageSize), Integer.BYTES).loadInt();
            return head.plus(page, operand.stride(ptx(), 0))
                    .plus(key.rem(pageSize), operand.stride(ptx(), Operand.ROW));
        };
        return first -> {
            GlobalRows rows = rows(
                    operand,
                    row -> address.apply(first.plus(row)),
                    keyLength().minus(first),
                    Integer.lowestOneBit(pageSize));
            // A hidden key's score is replaced, but its weight of zero would still meet its value.
            return variant.has(Feature.EVICTED_PAGES)
                    ? rows.skipping(firstLiveKey().minus(first))
                    : rows;
        };
    }

    GlobalRows rows(Operand operand, Function<I32, Global> address, I32 count, int run) {
        Element type =
                variant.extras().getOrDefault(operand, variant.format(operand).stored());
        return new GlobalRows(
                type,
                address,
                count,
                run,
                operand.stride(ptx(), Operand.ROW),
                operand.stride(ptx(), Operand.COLUMN),
                Math.max(variant.accessBytes(), type.bytes()));
    }
}
