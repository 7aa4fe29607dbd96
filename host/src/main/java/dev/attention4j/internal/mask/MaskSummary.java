package dev.attention4j.internal.mask;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Coverage;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.mask.Scope.Window;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A block mask of 64 queries by 64 keys, whatever the tiling, in one array of ints that kernels read as it is. The
 * blocks are grouped into regions of 64 by 64 blocks, so that wide areas in which all is hidden, or all is visible, take
 * next to no memory and time. The array has three parts.
 *
 * <p>The <b>bits</b> come first, {@link #BLOCK_WORDS} ints for each distinct block, as {@code [half][query]}: key
 * {@code j} is bit {@code j % 32} of half {@code j / 32 % 2}. Blocks {@link #HIDDEN} and {@link #FULL} are all zeros and
 * all ones.
 *
 * <p>The <b>directory</b>, from {@link #directoryStart}, has a cell for each {@code [batch][head][query region][key
 * region]}, which tells where the region's table starts, and how far it is to the next region that shows anything.
 *
 * <p>A region's <b>table</b> has the number of each {@code [query block][key block]}. All hidden regions share one
 * table, and all full ones another.
 *
 * <p>An axis that the mask does not depend on has stride 0. Outside the {@link Scope} that it was made for, a summary
 * says nothing: a reader applies the band itself, and looks up nothing past its sequence's lengths.
 */
public final class MaskSummary implements MaskRule {
    public static final int BLOCK = 64;
    public static final int BLOCK_WORDS = 2 * BLOCK;
    public static final int HIDDEN = 0;
    public static final int FULL = 1;

    /** The queries, and the keys, in a region. */
    public static final int REGION = 64 * BLOCK;

    /** The first word of a cell: where its region's table starts in the array. */
    static final int TABLE = 0;

    /** The second: how many regions, from this one on along the keys, are hidden in every head. */
    static final int KEY_GAP = 1;

    /** The third: the same along the queries. */
    static final int QUERY_GAP = 2;

    static final int CELL_WORDS = 3;

    private static final int LEAST_SPARE_WORDS = 256 * BLOCK_WORDS;
    private static final int MOST_SPARE_WORDS = 1 << 20;

    private static final AtomicLong MADE = new AtomicLong();

    private final long serial = MADE.incrementAndGet();
    private final SummaryShape shape;
    private final List<Window> windows;
    private final int[] words;
    private final int directoryStart;

    /** The tables follow the directory, first the hidden regions' and the full ones'. */
    MaskSummary(SummaryShape shape, List<Window> windows, int[] words, int directoryStart) {
        this.shape = shape;
        this.windows = windows;
        this.words = words;
        this.directoryStart = directoryStart;
    }

    /** Returns a positive number that no other summary has, by which to remember this one without keeping it. */
    public long serial() {
        return serial;
    }

    /** Returns the whole array, not a copy. */
    public int[] words() {
        return words;
    }

    public int directoryStart() {
        return directoryStart;
    }

    /** Returns the words from one batch, head or region to the next in the directory. */
    public int directoryStride(Axis axis) {
        return shape.cellStride(axis) * CELL_WORDS;
    }

    /** Returns the words from one block to the next in a table; 0 by batch and head. */
    public int tableStride(Axis axis) {
        return shape.tableStride(axis);
    }

    /** Returns the number of the block that holds this query and key. */
    public int entry(int batch, int head, long query, long key) {
        return words[words[cell(batch, head, query, key) + TABLE] + shape.placeInTable(query, key)];
    }

    /** Returns one query's bits for the 64 keys of the block that holds {@code key}. */
    public long blockRow(int batch, int head, long query, long key) {
        int at = entry(batch, head, query, key) * BLOCK_WORDS + (int) (query % BLOCK);
        return Integer.toUnsignedLong(words[at]) | (long) words[at + BLOCK] << 32;
    }

    /** Returns the coverage of the blocks that a tile touches. The tile is not empty. */
    public Coverage coverage(int batch, int head, Range queries, Range keys) {
        int first = entry(batch, head, queries.from(), keys.from());
        for (long query = queries.from() / BLOCK * BLOCK; query < queries.to(); query += BLOCK) {
            for (long key = keys.from() / BLOCK * BLOCK; key < keys.to(); key += BLOCK) {
                if (entry(batch, head, query, key) != first) {
                    return Coverage.PARTIAL;
                }
            }
        }
        return first == HIDDEN ? Coverage.HIDDEN : first == FULL ? Coverage.FULL : Coverage.PARTIAL;
    }

    /** Returns this key, or a later one if all between lie in regions that are hidden from these queries in every head. */
    public long nextKey(int batch, Range queries, long key) {
        int gap = Integer.MAX_VALUE;
        for (long query = queries.from() / REGION * REGION; query < queries.to(); query += REGION) {
            gap = Math.min(gap, words[cell(batch, 0, query, key) + KEY_GAP]);
        }
        return Math.max(key, (key / REGION + gap) * REGION);
    }

    /**
     * Returns the same summary in a longer array, to size a buffer that later summaries will fit: those of other masks,
     * and of longer sequences.
     */
    public MaskSummary withRoomToGrow() {
        long spare = (long) Math.clamp(shape.blocks() * (BLOCK_WORDS + 1), LEAST_SPARE_WORDS, MOST_SPARE_WORDS);
        long length = Math.min(2L * words.length + spare, Summarizer.MOST_WORDS);
        return new MaskSummary(shape, windows, Arrays.copyOf(words, (int) length), directoryStart);
    }

    @Override
    public Coverage coverage(Block block) {
        if (block.queries() <= BLOCK && block.keys() <= BLOCK) {
            var queries = new Range(block.firstQuery(), block.lastQuery() + 1);
            return coverage(block.batch(), block.head(), queries, new Range(block.firstKey(), block.lastKey() + 1));
        }
        // A chunk's regions may lie across two of ours.
        int upper = words[cell(block.batch(), block.head(), block.firstQuery(), block.firstKey()) + TABLE];
        int lower = words[cell(block.batch(), block.head(), block.lastQuery(), block.firstKey()) + TABLE];
        int hidden = directoryStart + shape.cells() * CELL_WORDS;
        if (upper != lower || upper > hidden + shape.tableWords()) {
            return Coverage.PARTIAL;
        }
        return upper == hidden ? Coverage.HIDDEN : Coverage.FULL;
    }

    @Override
    public long bits(Block block, int row, long wanted) {
        return blockRow(block.batch(), block.head(), block.firstQuery() + row, block.firstKey());
    }

    @Override
    public boolean allows(int batch, int head, int query, int key) {
        return (blockRow(batch, head, query, key) >>> (key % BLOCK) & 1) != 0;
    }

    @Override
    public boolean dependsOn(Axis axis) {
        return shape.has(axis);
    }

    @Override
    public void check(Extent needed) {
        Extent extent = shape.extent();
        require(
                Arrays.stream(Axis.values())
                        .allMatch(axis -> !dependsOn(axis) || needed.size(axis) <= extent.size(axis)),
                () -> "the mask was summarised for [batch, heads, queries, keys] = " + Arrays.toString(extent.toArray())
                        + ", but the call has " + Arrays.toString(needed.toArray()));
    }

    /** {@inheritDoc} The query is a multiple of {@link #BLOCK}. */
    @Override
    public MaskSummary shifted(int batch, int head, long query, Extent part) {
        List<Window> kept = dependsOn(Axis.BATCH) ? windows.subList(batch, batch + (int) part.batch()) : windows;
        List<Window> moved =
                kept.stream().map(window -> window.from(query, part)).toList();
        return new Summarizer(this, part, moved, new Summarizer.Origin(batch, head, query)).run();
    }

    private int cell(int batch, int head, long query, long key) {
        return directoryStart + shape.cell(batch, head, query, key) * CELL_WORDS;
    }
}
