package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.tile.Accumulator;

/**
 * Reads a mask's summary for one sequence. Its table has an entry for each block of 64 queries by 64 keys: HIDDEN, FULL
 * or the number of a partial block. Each of the three finds a block of bits, laid out as {@code [half][query]}, in
 * which key {@code j} is bit {@code j % 32} of half {@code j / 32 % 2}.
 */
public record Summary(Sequence sequence) {
    public static final int BLOCK = 64;
    public static final int BLOCK_BYTES = BLOCK * BLOCK / Byte.SIZE;
    public static final int HIDDEN = 0;
    public static final int FULL = 1;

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

    /**
     * Bit n tells whether row {@code r} of a tile may see column {@code start + n}, for the columns that this thread
     * holds. These {@code width} columns lie within one aligned group of 32.
     */
    I32 bits(Positions at, int r, int start, int width) {
        I32 column = at.start().plus(start);
        if (!at.transposed()) {
            Query query = at.queries().get(r);
            I32 entry = entry(query.head(), query.index(), column);
            return word(entry, query.index(), column).loadInt().shr(column.and(Integer.SIZE - 1));
        }
        I32 key = at.keys().get(r);
        Query first = at.queries().get(start / 4);
        Global words = word(entry(first.head(), column, key), first.index(), key);
        I32 place = key.and(Integer.SIZE - 1);
        I32 bits = key.ptx().of(0);
        for (int across = 0; across < width; across += 8) {
            I32[] pair = words.plus(across * Integer.BYTES).load(8);
            bits = bits.or(pair[0].shr(place).and(1).shl(across));
            bits = bits.or(pair[1].shr(place).and(1).shl(across + 1));
        }
        return bits.shl(Accumulator.firstColumn(key.ptx()));
    }
}
