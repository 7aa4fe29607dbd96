package dev.attention4j.kernels.tornado;

/** One head's part of q, k, v or dout. Past its last row and column, those repeat. */
final class Matrix {
    final int width;
    private final Elements elements;
    private final Axis axis;

    Matrix(Elements elements, Axis axis, int width) {
        this.elements = elements;
        this.axis = axis;
        this.width = width;
    }

    float get(int row, int column) {
        return elements.get(axis.row(axis.clamp(row)) * width + column);
    }

    /** Reads one column of the eight rows from {@code firstRow}, a multiple of eight. */
    void readColumn(Vec8 into, int firstRow, int column) {
        int first = Math.min(firstRow, axis.last() & -Vec8.LANES);
        int inside = Math.min(column, width - 1);
        int start = axis.row(first) * width + inside;
        into.x0 = elements.get(start);
        into.x1 = elements.get(below(start, first, inside, 1));
        into.x2 = elements.get(below(start, first, inside, 2));
        into.x3 = elements.get(below(start, first, inside, 3));
        into.x4 = elements.get(below(start, first, inside, 4));
        into.x5 = elements.get(below(start, first, inside, 5));
        into.x6 = elements.get(below(start, first, inside, 6));
        into.x7 = elements.get(below(start, first, inside, 7));
    }

    /** Returns the place of the element some rows below the one at {@code start}, with no page lookup if it can. */
    private int below(int start, int first, int column, int rows) {
        int down = Math.min(rows, axis.last() - first);
        return axis.hasRunsOfEight() ? start + down * (axis.step * width) : axis.row(first + down) * width + column;
    }
}
