package dev.attention4j.kernels.tornado;

/**
 * A thread's share of a rectangle of a matrix, on its way into local memory. Neighbouring threads read neighbouring
 * columns. Fetching is apart from storing so that all reads are in flight together: the CUDA back end's compiler will not
 * move a read past a store.
 */
final class Panel {
    static final int THREAD_FLOATS = 2 * Vec8.LANES;

    private final Matrix matrix;
    private final int rows;
    private final int column;
    private final int upperRow;
    private final int lowerRow;
    /** The rows that all threads together cover with eight each. */
    private final int sweep;

    private final Vec8 upper = new Vec8();
    private final Vec8 lower = new Vec8();

    /** The rectangle has at most {@link #THREAD_FLOATS} elements for each thread, and at most two columns. */
    Panel(Matrix matrix, int rows, int columns, int thread, int threads) {
        this.matrix = matrix;
        this.rows = rows;
        sweep = threads * Vec8.LANES / columns;
        column = thread & (columns - 1);
        upperRow = thread / columns * Vec8.LANES;
        lowerRow = upperRow + sweep;
    }

    void fetch(int firstRow, int firstColumn) {
        matrix.readColumn(upper, firstRow + upperRow, firstColumn + column);
        if (sweep < rows) {
            matrix.readColumn(lower, firstRow + lowerRow, firstColumn + column);
        }
    }

    /** Stores the rectangle row by row. */
    void storeRows(float[] stage, int pitch) {
        if (hasShare()) {
            upper.scatter(stage, upperRow * pitch + column, pitch);
        }
        if (sweep < rows) {
            lower.scatter(stage, lowerRow * pitch + column, pitch);
        }
    }

    /** Stores the rectangle column by column. */
    void storeColumns(float[] stage, int at, int pitch) {
        if (hasShare()) {
            upper.store(stage, at + column * pitch + upperRow, Vec8.HALF);
        }
        if (sweep < rows) {
            lower.store(stage, at + column * pitch + lowerRow, Vec8.HALF);
        }
    }

    private boolean hasShare() {
        return (sweep <= rows ? 0 : upperRow) < rows;
    }
}
