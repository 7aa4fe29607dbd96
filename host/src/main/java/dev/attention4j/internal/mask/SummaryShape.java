package dev.attention4j.internal.mask;

import static dev.attention4j.internal.mask.MaskSummary.BLOCK;
import static dev.attention4j.internal.mask.MaskSummary.REGION;

import dev.attention4j.internal.mask.MaskRule.Axis;
import dev.attention4j.internal.mask.MaskRule.Extent;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Set;

/** The sizes and strides of a {@link MaskSummary}'s directory and tables. */
final class SummaryShape {
    private final Set<Axis> axes = EnumSet.noneOf(Axis.class);
    private final Extent extent;
    private final Extent directory;
    private final int batchStride;
    private final int headStride;
    private final int queryStride;
    private final int keyStride;
    private final int rowStride;
    private final int columnStride;

    SummaryShape(MaskRule rule, Extent given) {
        Arrays.stream(Axis.values()).filter(rule::dependsOn).forEach(axes::add);
        extent = new Extent(
                has(Axis.BATCH) ? given.batch() : 1,
                has(Axis.HEAD) ? given.heads() : 1,
                has(Axis.QUERY) ? given.queries() : 1,
                has(Axis.KEY) ? given.keys() : 1);
        directory = new Extent(
                extent.batch(), extent.heads(), count(extent.queries(), REGION), count(extent.keys(), REGION));
        Summarizer.requireFits(product(directory) * MaskSummary.CELL_WORDS, given);
        keyStride = has(Axis.KEY) ? 1 : 0;
        queryStride = has(Axis.QUERY) ? (int) directory.keys() : 0;
        headStride = has(Axis.HEAD) ? (int) (directory.queries() * directory.keys()) : 0;
        batchStride = has(Axis.BATCH) ? (int) (directory.heads() * directory.queries() * directory.keys()) : 0;
        rowStride = has(Axis.QUERY) ? blocksInRegion(extent.keys()) : 0;
        columnStride = keyStride;
    }

    /** Returns the blocks that the first region of this many queries, or keys, has along them. */
    static int blocksInRegion(long length) {
        return (int) count(Math.min(length, REGION), BLOCK);
    }

    boolean has(Axis axis) {
        return axes.contains(axis);
    }

    /** Returns the sizes of the mask, with 1 for each axis that it does not depend on. */
    Extent extent() {
        return extent;
    }

    /** Returns the same in regions. */
    Extent directory() {
        return directory;
    }

    int cells() {
        return (int) product(directory);
    }

    double blocks() {
        return product(new Extent(
                extent.batch(), extent.heads(), count(extent.queries(), BLOCK), count(extent.keys(), BLOCK)));
    }

    /** Returns the length of the longest table. */
    int tableWords() {
        return blocksInRegion(extent.queries()) * blocksInRegion(extent.keys());
    }

    int cell(int batch, int head, long query, long key) {
        return batch * batchStride
                + head * headStride
                + (int) (query / REGION * queryStride + key / REGION * keyStride);
    }

    int placeInTable(long query, long key) {
        return (int) (query % REGION) / BLOCK * rowStride + (int) (key % REGION) / BLOCK * columnStride;
    }

    int cellStride(Axis axis) {
        return switch (axis) {
            case BATCH -> batchStride;
            case HEAD -> headStride;
            case QUERY -> queryStride;
            case KEY -> keyStride;
        };
    }

    int tableStride(Axis axis) {
        return switch (axis) {
            case BATCH, HEAD -> 0;
            case QUERY -> rowStride;
            case KEY -> columnStride;
        };
    }

    /** There is always one, so that a reader with no keys still finds a hidden block. */
    private static long count(long length, int size) {
        return Math.max(1, Math.ceilDiv(length, size));
    }

    private static double product(Extent sizes) {
        return (double) sizes.batch() * sizes.heads() * sizes.queries() * sizes.keys();
    }
}
