package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Reads a mask's summary for one sequence. Its table has an entry for each block of 64 queries by 64 keys: HIDDEN, FULL
 * or the number of a partial block. Each of the three finds a block of bits, laid out as {@code [half][query]}, in
 * which key {@code j} is bit {@code j % 32} of half {@code j / 32 % 2}.
 */
public record Summary(SequenceInfo sequence) {
    public static final int BLOCK = 64;
    public static final int BLOCK_BYTES = BLOCK * BLOCK / Byte.SIZE;
    public static final int HIDDEN = 0;
    public static final int FULL = 1;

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
        I32 row = query.min(sequence.queryLength().minus(1)).div(BLOCK);
        I32 column = key.min(sequence.keyLength().minus(1)).div(BLOCK);
        return Operand.SUMMARY.at(sequence.batch(), head, row, column).loadInt();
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

    /**
     * For each of the two rows that this thread holds of a strip, bit n tells whether it may see column {@code start +
     * n}, if the thread holds that. These {@code width} columns lie within one aligned group of 32.
     */
    List<I32> bits(Positions at, int strip, int start, int width) {
        I32 column = at.start().plus(start);
        if (at.transposed()) {
            return bitsOfKeys(at.keys().get(2 * strip), at.queries().get(start / 4), column, width);
        }
        Global upper = wordOf(at.queries().get(2 * strip), column);
        Global lower = sequence.variant().packedHeads() == 1
                ? upper.plus(8 * Integer.BYTES)
                : wordOf(at.queries().get(2 * strip + 1), column);
        return Stream.of(upper, lower)
                .map(word -> word.loadInt().shr(column.and(Integer.SIZE - 1)))
                .toList();
    }

    private Global wordOf(Query query, I32 key) {
        return word(entry(query.head(), query.index(), key), query.index(), key);
    }

    /** Gathers the bits of a key, and of the one eight further on, from the words of the queries. */
    private List<I32> bitsOfKeys(I32 key, Query first, I32 column, int width) {
        Ptx ptx = key.ptx();
        Global words = word(entry(first.head(), column, key), first.index(), key);
        I32[] bits = {ptx.of(0), ptx.of(0)};
        for (int across = 0; across < width; across += 8) {
            I32[] pair = words.plus(across * Integer.BYTES).load(8);
            for (int n = 0; n < pair.length; n++) {
                I32 fromKey = pair[n].shr(key.and(Integer.SIZE - 1));
                bits[0] = bits[0].or(fromKey.and(1).shl(across + n));
                bits[1] = bits[1].or(fromKey.shr(8).and(1).shl(across + n));
            }
        }
        return Stream.of(bits).map(row -> row.shl(Accumulator.firstColumn(ptx))).toList();
    }
}
