package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;

/**
 * The two matrix products of the tiled kernels, as one thread of a work group sees them. The thread owns an 8 x 8
 * {@link Block} of each: four neighbouring rows in either half of the tile, by four neighbouring columns in either half.
 * With twice the threads it owns 4 x 8. All threads call each method together.
 */
final class Products {
    /** The most terms whose loop TornadoVM unrolls by itself. */
    private static final int BATCH = 4;

    final int rows;
    final int columns;
    final int pitch;
    final int thread;
    final int threads;
    /** The first row of this thread's block. */
    final int row;
    /** The first column of this thread's block. */
    final int column;

    /** How far the lower half of its rows lies from the upper, or 0 if it has only the upper. */
    final int rowGap;

    private final int depth;
    private final int blocks;
    private final int mostUnrolled;

    /** @param isForward whether to unroll 16 terms, which gains forward 2 to 10% on an H200, but makes backward spill */
    Products(TileSpec tile, int thread, boolean isForward) {
        this.thread = thread;
        rows = tile.rows;
        columns = tile.columns;
        pitch = tile.pitch();
        threads = tile.threads;
        depth = tile.depth;
        int down = rows / tile.blockRows();
        rowGap = tile.blockRows() == Vec8.LANES ? rows / 2 : 0;
        mostUnrolled = rowGap == 0 ? 1 : isForward ? 4 * BATCH : BATCH;
        int across = columns / Vec8.LANES;
        blocks = down * across;
        // Pairs of neighbours share their rows, and every other thread its columns. NVIDIA's local memory then serves a
        // vector load in two steps instead of four.
        int pair = Math.min(2, across);
        row = ((thread / pair) & (down - 1)) * Vec8.HALF;
        column = ((thread / (pair * down) * pair + (thread & (pair - 1))) & (across - 1)) * Vec8.HALF;
    }

    /** Adds the dot products of rows of {@code left} with rows of {@code right}, such as Q times K transposed. */
    void addDots(
            KernelContext context,
            float[] stage,
            Block sums,
            GlobalMatrix left,
            int firstLeft,
            GlobalMatrix right,
            int firstRight) {
        int size = left.width;
        int rightAt = depth * pitch;
        int rightPitch = columns + TileSpec.PADDING;
        Panel lefts = new Panel(left, rows, depth, thread, threads);
        Panel rights = new Panel(right, columns, depth, thread, threads);
        lefts.fetch(firstLeft, 0);
        rights.fetch(firstRight, 0);
        for (int first = 0; first < size; first += depth) {
            context.localBarrier();
            lefts.storeColumns(stage, 0, pitch);
            rights.storeColumns(stage, rightAt, rightPitch);
            context.localBarrier();
            if (first + depth < size) {
                lefts.fetch(firstLeft, first + depth);
                rights.fetch(firstRight, first + depth);
            }
            int terms = size % depth == 0 ? depth : Math.min(depth, size - first);
            addTerms(sums, stage, 0, stage, rightAt, rightPitch, terms, unrolled(depth, size));
        }
    }

    /** Adds the tile of weights times a slice of the rows of {@code values}, such as P times V. */
    void addWeighted(
            KernelContext context,
            float[] stage,
            Block sums,
            float[] weights,
            GlobalMatrix values,
            int firstRow,
            int firstColumn) {
        int terms = Math.min(columns, rows > columns ? 2 * depth : depth);
        Panel panel = new Panel(values, terms, columns, thread, threads);
        panel.fetch(firstRow, firstColumn);
        for (int first = 0; first < columns; first += terms) {
            context.localBarrier();
            panel.storeRows(stage, columns);
            context.localBarrier();
            if (first + terms < columns) {
                panel.fetch(firstRow + first + terms, firstColumn);
            }
            addTerms(sums, weights, first * pitch, stage, 0, columns, terms, unrolled(terms, columns));
        }
    }

    /** Multiplies each row of a block by its factor. */
    void scaleRows(Block block, float[] factors) {
        Vec8 mine = new Vec8();
        mine.load(factors, row, rowGap);
        block.scaleRows(mine);
    }

    /** Puts the blocks together into a tile, which all threads can then read. */
    void share(KernelContext context, Block block, float[] tile) {
        if (ownsBlock()) {
            block.c0.store(tile, place(0), rowGap);
            block.c1.store(tile, place(1), rowGap);
            block.c2.store(tile, place(2), rowGap);
            block.c3.store(tile, place(3), rowGap);
            block.c4.store(tile, place(4), rowGap);
            block.c5.store(tile, place(5), rowGap);
            block.c6.store(tile, place(6), rowGap);
            block.c7.store(tile, place(7), rowGap);
        }
        context.localBarrier();
    }

    /** Writes a multiple of a finished tile to the part of a result that it covers. */
    void write(float[] tile, float factor, GlobalResult result, int width, int firstRow, int firstColumn) {
        int cells = Math.min(rows, result.length - firstRow) * columns;
        for (int cell = thread; cell < cells; cell += threads) {
            int down = cell / columns;
            int across = cell & (columns - 1);
            if (firstColumn + across < width) {
                result.set(firstRow + down, firstColumn + across, tile[across * pitch + down] * factor);
            }
        }
    }

    /** Returns where one of the eight columns of this thread's block starts in a tile. */
    int place(int index) {
        // The mask changes nothing, but shows the compiler that vector loads are aligned.
        return ((column * pitch + row) & -Vec8.HALF) + spread(index, columns) * pitch;
    }

    /** Returns how far one of a block's eight rows, or columns, lies from its first. */
    static int spread(int index, int size) {
        return index / Vec8.HALF * (size / 2) + index % Vec8.HALF;
    }

    /** A small tile has more threads than blocks. The others repeat a block, and store nothing. */
    boolean ownsBlock() {
        return (threads == blocks ? 0 : thread) < blocks;
    }

    /** Returns the terms of one turn of the inner loop, whose loads overlap. It divides both counts. */
    private int unrolled(int staged, int all) {
        int counts = staged | all;
        return Math.min(mostUnrolled, counts % BATCH != 0 ? 1 : counts % (4 * BATCH) != 0 ? BATCH : 4 * BATCH);
    }

    private void addTerms(
            Block sums, float[] left, int leftAt, float[] right, int rightAt, int rightPitch, int terms, int unrolled) {
        for (int term = 0; term < terms; term += unrolled) {
            int byRowAt = leftAt + term * pitch + row;
            int byColumnAt = rightAt + term * rightPitch + column;
            addBatch(sums, left, byRowAt, right, byColumnAt, rightPitch, 0, Math.min(unrolled, BATCH));
            if (unrolled > BATCH) {
                addBatch(sums, left, byRowAt, right, byColumnAt, rightPitch, BATCH, BATCH);
                addBatch(sums, left, byRowAt, right, byColumnAt, rightPitch, 2 * BATCH, BATCH);
                addBatch(sums, left, byRowAt, right, byColumnAt, rightPitch, 3 * BATCH, BATCH);
            }
        }
    }

    private void addBatch(
            Block sums,
            float[] left,
            int byRowAt,
            float[] right,
            int byColumnAt,
            int rightPitch,
            int first,
            int count) {
        for (int n = first; n < first + count; n++) {
            Vec8 byRow = new Vec8();
            Vec8 byColumn = new Vec8();
            byRow.load(left, byRowAt + n * pitch, rowGap);
            byColumn.load(right, byColumnAt + n * rightPitch, columns / 2);
            sums.addOuter(byRow, byColumn);
        }
    }
}
