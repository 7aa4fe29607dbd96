package dev.attention4j.internal.mask;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Coverage;
import dev.attention4j.internal.base.Range;
import java.util.Arrays;
import java.util.Set;

/**
 * A mask as blocks of 64 queries by 64 keys, whatever the tiling, in one array of ints that kernels read as it is.
 *
 * <p>The array starts with a table {@code [batch][head][query block][key block]}, in which an axis that the mask does
 * not depend on has size 1 and stride 0. An entry is {@link #HIDDEN}, {@link #FULL}, or the number of a partial block.
 * From {@link #bitsStart} follow the blocks' bits, {@link #BLOCK_WORDS} ints each, as {@code [half][query]}: key
 * {@code j} is bit {@code j % 32} of half {@code j / 32 % 2}. Blocks 0 and 1 are all zeros and all ones, so every entry
 * finds its bits in the same way. Past the mask's edge its last query and key repeat, so a kernel must still apply
 * the sequence's lengths.
 */
public final class MaskSummary implements MaskRule {
    public static final int BLOCK = 64;
    public static final int BLOCK_WORDS = 2 * BLOCK;
    public static final int HIDDEN = 0;
    public static final int FULL = 1;

    private static final int SPARE_WORDS = 256 * BLOCK_WORDS;

    private final Extent extent;
    private final Set<Axis> axes;
    private final int[] words;
    private final int batchStride;
    private final int headStride;
    private final int queryStride;
    private final int keyStride;
    private final int bitsStart;

    MaskSummary(Extent extent, Set<Axis> axes, int[] words) {
        this.extent = extent;
        this.axes = axes;
        this.words = words;
        Extent table = tableShape(extent, axes);
        keyStride = axes.contains(Axis.KEY) ? 1 : 0;
        queryStride = axes.contains(Axis.QUERY) ? (int) table.keys() : 0;
        headStride = axes.contains(Axis.HEAD) ? (int) (table.queries() * table.keys()) : 0;
        batchStride = axes.contains(Axis.BATCH) ? (int) (table.heads() * table.queries() * table.keys()) : 0;
        bitsStart = (int) (table.batch() * table.heads() * table.queries() * table.keys());
    }

    static Extent tableShape(Extent extent, Set<Axis> axes) {
        return new Extent(
                axes.contains(Axis.BATCH) ? extent.batch() : 1,
                axes.contains(Axis.HEAD) ? extent.heads() : 1,
                axes.contains(Axis.QUERY) ? Math.ceilDiv(extent.queries(), BLOCK) : 1,
                axes.contains(Axis.KEY) ? Math.ceilDiv(extent.keys(), BLOCK) : 1);
    }

    /** Returns the table and the bits, not a copy. */
    public int[] words() {
        return words;
    }

    public int bitsStart() {
        return bitsStart;
    }

    /** Returns the step in the table from one batch, head or block to the next. */
    public int stride(Axis axis) {
        return switch (axis) {
            case BATCH -> batchStride;
            case HEAD -> headStride;
            case QUERY -> queryStride;
            case KEY -> keyStride;
        };
    }

    /** Returns the table's entry for the block that holds this query and key. */
    public int entry(int batch, int head, long query, long key) {
        return words[
                batch * batchStride
                        + head * headStride
                        + (int) (query / BLOCK * queryStride + key / BLOCK * keyStride)];
    }

    /** Returns one query's bits for the 64 keys of the block that holds {@code key}. */
    public long blockRow(int batch, int head, long query, long key) {
        int at = bitsStart + entry(batch, head, query, key) * BLOCK_WORDS + (int) (query % BLOCK);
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
        return coverage(first);
    }

    /** Returns the same summary in a longer array, to size a buffer that later summaries will fit. */
    public MaskSummary withRoomToGrow() {
        long length = Math.min(2L * words.length + SPARE_WORDS, Integer.MAX_VALUE - 8);
        return new MaskSummary(extent, axes, Arrays.copyOf(words, (int) length));
    }

    @Override
    public Coverage coverage(Block block) {
        return coverage(entry(block.batch(), block.head(), block.firstQuery(), block.firstKey()));
    }

    @Override
    public long bits(Block block, int row) {
        return blockRow(block.batch(), block.head(), block.firstQuery() + row, block.firstKey());
    }

    @Override
    public boolean allows(int batch, int head, int query, int key) {
        return (blockRow(batch, head, query, key) >>> (key % BLOCK) & 1) != 0;
    }

    @Override
    public boolean dependsOn(Axis axis) {
        return axes.contains(axis);
    }

    @Override
    public void check(Extent needed) {
        require(
                axes.stream().allMatch(axis -> needed.size(axis) <= extent.size(axis)),
                () -> "the mask was summarised for [batch, heads, queries, keys] = " + Arrays.toString(extent.toArray())
                        + ", but the call has " + Arrays.toString(needed.toArray()));
    }

    /** {@inheritDoc} The query is a multiple of {@link #BLOCK}. */
    @Override
    public MaskSummary shifted(int batch, int head, long query, Extent part) {
        return Summarizer.summarize(this, part, batch, head, query);
    }

    private static Coverage coverage(int entry) {
        return entry == HIDDEN ? Coverage.HIDDEN : entry == FULL ? Coverage.FULL : Coverage.PARTIAL;
    }
}
