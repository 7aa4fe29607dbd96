package dev.attention4j.kernels.tornado;

/**
 * A thread's share of a rectangle of a matrix, on its way into local memory: one or two {@link Column}s, the second for
 * a rectangle that all threads do not cover with the first. Neighbouring threads read neighbouring columns.
 */
final class Panel {
    static final int THREAD_FLOATS = 2 * Vec8.LANES;

    private final Column first;
    private final Column second;
    private final boolean hasFirst;
    private final boolean hasSecond;
    private final int row;
    private final int column;
    private final int secondRow;
    private final int secondColumn;

    /** The rectangle has at most {@link #THREAD_FLOATS} elements for each thread. */
    Panel(GlobalMatrix matrix, int rows, int columns, int thread, int threads) {
        first = new Column(matrix);
        second = new Column(matrix);
        int shares = rows / Vec8.LANES * columns;
        hasFirst = (shares >= threads ? 0 : thread) < shares;
        hasSecond = shares > threads;
        row = thread / columns * Vec8.LANES;
        column = thread & (columns - 1);
        secondRow = row + threads / columns * Vec8.LANES;
        secondColumn = column + threads % columns;
    }

    void fetch(int firstRow, int firstColumn) {
        first.fetch(firstRow + row, firstColumn + column);
        if (hasSecond) {
            second.fetch(firstRow + secondRow, firstColumn + secondColumn);
        }
    }

    /** Stores the rectangle row by row. */
    void storeRows(float[] stage, int pitch) {
        if (hasFirst) {
            first.unpack().scatter(stage, row * pitch + column, pitch);
        }
        if (hasSecond) {
            second.unpack().scatter(stage, secondRow * pitch + secondColumn, pitch);
        }
    }

    /** Stores the rectangle column by column. */
    void storeColumns(float[] stage, int at, int pitch) {
        if (hasFirst) {
            first.unpack().store(stage, at + column * pitch + row, Vec8.HALF);
        }
        if (hasSecond) {
            second.unpack().store(stage, at + secondColumn * pitch + secondRow, Vec8.HALF);
        }
    }
}
