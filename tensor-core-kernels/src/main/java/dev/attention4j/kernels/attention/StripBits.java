package dev.attention4j.kernels.attention;

import static dev.attention4j.kernels.attention.Summary.BLOCK;
import static dev.attention4j.kernels.attention.Summary.REGION;

import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.List;
import java.util.stream.Stream;

/**
 * Reads a {@link Summary}'s bits for the two rows that this thread holds of a strip, 32 columns at a time and in order.
 * With regions, columns that must lie in one region or block share its lookup, which pays for the directory.
 */
final class StripBits {
    private final Summary summary;
    private final Positions at;
    private final int upperRow;
    private final int columns;
    private final Global[] tables = new Global[2];
    private final I32[] entries = new I32[2];

    /** The tile starts at a multiple of its columns, which are 16 or a multiple of 32. */
    StripBits(SequenceInfo sequence, Positions at, int strip, int columns) {
        this.summary = new Summary(sequence);
        this.at = at;
        this.upperRow = 2 * strip;
        this.columns = columns;
    }

    /** For each row, bit n tells whether it may see column {@code start + n}, if the thread holds that. */
    List<I32> from(int start) {
        I32 column = at.start().plus(start);
        if (at.transposed()) {
            return ofKeys(start, column);
        }
        Global upper = word(0, start, column);
        Global lower = summary.sequence().variant().packedHeads() == 1
                ? upper.plus(8 * Integer.BYTES)
                : word(1, start, column);
        return Stream.of(upper, lower)
                .map(word -> word.loadInt().shr(column.and(Integer.SIZE - 1)))
                .toList();
    }

    private Global word(int half, int start, I32 key) {
        Query query = at.queries().get(upperRow + half);
        return Summary.word(entry(half, start, query.head(), query.index(), key), query.index(), key);
    }

    /** Gathers the bits of a key, and of the one eight further on, from the words of the queries. */
    private List<I32> ofKeys(int start, I32 column) {
        Ptx ptx = column.ptx();
        I32 key = at.keys().get(upperRow);
        Query first = at.queries().get(start / 4);
        Global words = Summary.word(entry(0, start, first.head(), column, key), first.index(), key);
        I32[] bits = {ptx.of(0), ptx.of(0)};
        for (int across = 0; across < Math.min(Integer.SIZE, columns - start); across += 8) {
            I32[] pair = words.plus(across * Integer.BYTES).load(8);
            for (int n = 0; n < pair.length; n++) {
                I32 fromKey = pair[n].shr(key.and(Integer.SIZE - 1));
                bits[0] = bits[0].or(fromKey.and(1).shl(across + n));
                bits[1] = bits[1].or(fromKey.shr(8).and(1).shl(across + n));
            }
        }
        return Stream.of(bits).map(row -> row.shl(Accumulator.firstColumn(ptx))).toList();
    }

    private I32 entry(int half, int start, I32 head, I32 query, I32 key) {
        if (!summary.hasRegions()) {
            return summary.entry(head, query, key);
        }
        if (columns % BLOCK != 0 || start % BLOCK == 0) {
            tables[half] = REGION % columns != 0 || start == 0 ? summary.table(head, query, key) : tables[half];
            entries[half] = summary.entry(tables[half], query, key);
        }
        return entries[half];
    }
}
