package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import java.util.stream.IntStream;

/**
 * Reads a mask's summary for one sequence. Its table has an entry for each block of 64 queries by 64 keys: HIDDEN, FULL
 * or the number of a partial block. Each of the three finds a block of bits, laid out as {@code [half][query]}, in
 * which key {@code j} is bit {@code j % 32} of half {@code j / 32 % 2}.
 *
 * <p>A dense mask's summary has one table. One that was made on the host has a table for each region of 64 by 64 blocks,
 * and a directory with a cell of three words for each region: where its table starts, and how many regions from it on
 * are hidden, along the keys and along the queries.
 */
public record Summary(SequenceInfo sequence) {
    public static final int BLOCK = 64;
    public static final int BLOCK_BYTES = BLOCK * BLOCK / Byte.SIZE;
    public static final int HIDDEN = 0;
    public static final int FULL = 1;

    /** In the summary of a bias, a block that is neither hidden nor all zeros. It has no bits. */
    public static final int BIASED = 2;

    static final int REGION = 64 * BLOCK;

    private static final int LINE_BYTES = 128;

    /** The word of a block's bits that holds a query and a key. */
    public static Global word(I32 entry, I32 query, I32 key) {
        I32 word = key.and(Integer.SIZE).shl(1).plus(query.and(BLOCK - 1));
        return Operand.SUMMARY_BITS
                .address(entry.ptx())
                .plus(entry, BLOCK_BYTES)
                .plus(word, Integer.BYTES);
    }

    /** The entry of the block that holds a query and a key, or of the nearest that the sequence has. */
    I32 entry(I32 head, I32 query, I32 key) {
        return hasRegions()
                ? entry(table(head, query, key), query, key)
                : (sequence.variant().has(Variant.Feature.MASK) ? Operand.SUMMARY : Operand.BIAS_SUMMARY)
                        .at(
                                sequence.batch(),
                                head,
                                ownQuery(query).div(BLOCK),
                                ownKey(key).div(BLOCK))
                        .loadInt();
    }

    /** The first key, or query, past the hidden regions that start with a pair's; at most its own if that is not hidden. */
    I32 afterGap(I32 head, I32 query, I32 key, boolean alongQueries) {
        I32 gap = cell(head, query, key)
                .plus((alongQueries ? 2 : 1) * Integer.BYTES)
                .loadInt();
        I32 region = (alongQueries ? query : key).div(REGION).plus(gap);
        return region.min(SequenceInfo.LENGTH_LIMIT / REGION).times(REGION);
    }

    /** Starts to fetch a block's bits into the L2 cache. Unless a warp is alone, four neighbours share the work. */
    static void prefetch(I32 entry, Pred wanted, boolean alone) {
        Ptx ptx = entry.ptx();
        int lines = BLOCK_BYTES / LINE_BYTES;
        Global bits = Operand.SUMMARY_BITS.address(ptx).plus(entry, BLOCK_BYTES);
        if (alone) {
            IntStream.range(0, lines)
                    .forEach(line -> bits.plus(line * LINE_BYTES).prefetch(wanted));
        } else {
            bits.plus(ptx.thread().div(Ptx.WARP).rem(lines), LINE_BYTES).prefetch(wanted);
        }
    }

    boolean hasRegions() {
        return sequence.variant().has(Variant.Feature.MASK_REGIONS);
    }

    /** The table of the region that holds a pair. */
    Global table(I32 head, I32 query, I32 key) {
        return Operand.SUMMARY
                .address(sequence.ptx())
                .plus(cell(head, query, key).loadInt(), Integer.BYTES);
    }

    /** A pair's entry in its region's table. */
    I32 entry(Global table, I32 query, I32 key) {
        Ptx ptx = sequence.ptx();
        return table.plus(ownQuery(query).rem(REGION).div(BLOCK), Operand.SUMMARY.stride(ptx, Operand.ROW))
                .plus(ownKey(key).rem(REGION).div(BLOCK), Operand.SUMMARY.stride(ptx, Operand.COLUMN))
                .loadInt();
    }

    private Global cell(I32 head, I32 query, I32 key) {
        return Operand.SUMMARY_DIRECTORY.at(
                sequence.batch(), head, ownQuery(query).div(REGION), ownKey(key).div(REGION));
    }

    private I32 ownQuery(I32 query) {
        return query.min(sequence.queryLength().minus(1));
    }

    private I32 ownKey(I32 key) {
        return key.min(sequence.keyLength().minus(1));
    }
}
