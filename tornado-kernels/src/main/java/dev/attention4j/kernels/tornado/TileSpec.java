package dev.attention4j.kernels.tornado;

/**
 * The tile sizes that are compiled into a kernel, and the local memory that follows from them. A work group owns
 * {@code rows} rows of its result, and meets the other axis of the scores {@code columns} at a time. It also computes
 * only that many columns of its result, so a wider result is cut into slices, each with a work group of its own.
 */
public final class TileSpec {
    /** Added to a row in local memory: it spreads a column over the banks, and keeps rows 16-byte aligned. */
    static final int PADDING = 4;

    private static final int DEEPEST = 16;

    public final int rows;
    public final int columns;
    public final int threads;
    /** The terms of a dot product that are staged at once. */
    public final int depth;

    /** All three are powers of two. */
    public TileSpec(int rows, int columns, int threads) {
        this.rows = rows;
        this.columns = columns;
        this.threads = threads;
        depth = Math.min(DEEPEST, Panel.THREAD_FLOATS * threads / Math.max(rows, columns));
    }

    /** Returns the fewest threads that give each 8 x 8 block an owner, each row a thread, and each panel 8 terms. */
    public static int leastThreads(int rows, int columns) {
        return Math.max(Math.max(rows, columns / 2), rows * columns / (Vec8.LANES * Vec8.LANES));
    }

    /** Returns the rows of a thread's block: 8, or 4 if there are threads enough, which halves their accumulators. */
    public int blockRows() {
        return threads * Vec8.LANES * Vec8.LANES > rows * columns ? Vec8.HALF : Vec8.LANES;
    }

    /** Returns the work groups that share the columns of a result. */
    public int slices(int size) {
        return (size + columns - 1) / columns;
    }

    /** Returns the local memory of the tiled kernels, forward or backward, in floats. */
    public int localFloats() {
        return scoreFloats() + stageFloats() + Math.max(exchangeFloats(), statisticsFloats());
    }

    /** Scores lie column by column, this far apart. */
    public int pitch() {
        return rows + PADDING;
    }

    public int scoreFloats() {
        return columns * pitch();
    }

    public int stageFloats() {
        return depth * (rows + columns + 2 * PADDING);
    }

    public int exchangeFloats() {
        return rows + threads;
    }

    public int statisticsFloats() {
        return 2 * Math.max(rows, columns);
    }
}
