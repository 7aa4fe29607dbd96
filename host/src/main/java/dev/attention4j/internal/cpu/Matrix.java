package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import java.util.Arrays;

/**
 * A strided view of one worker's scratch memory. It has one object for its transpose and one for a part of its rows, and
 * moves them when it is asked again, so that the tile loop leaves no garbage.
 */
final class Matrix {
    final float[] values;
    int origin;
    int rows;
    int columns;
    int rowStep;
    int columnStep;

    private Matrix transposed;
    private Matrix part;

    Matrix(float[] values, int origin, int rows, int columns, int rowStep, int columnStep) {
        this.values = values;
        this.origin = origin;
        this.rows = rows;
        this.columns = columns;
        this.rowStep = rowStep;
        this.columnStep = columnStep;
    }

    /** Allocates zeros in row-major order, with each row padded to a whole number of lines. */
    static Matrix padded(int rows, int columns) {
        int pitch = pitch(columns);
        return new Matrix(new float[Math.multiplyExact(rows, pitch)], 0, rows, columns, pitch, 1);
    }

    /** Returns the floats in a padded row. */
    static int pitch(int columns) {
        return Math.ceilDiv(columns, KERNELS.line()) * KERNELS.line();
    }

    int at(int row, int column) {
        return origin + row * rowStep + column * columnStep;
    }

    float get(int row, int column) {
        return values[at(row, column)];
    }

    /** Gives this view other sizes, and another step from row to row. */
    void reshape(int newRows, int newColumns, int pitch) {
        rows = newRows;
        columns = newColumns;
        rowStep = pitch;
    }

    Matrix transposed() {
        transposed = view(transposed, origin, columns, rows, columnStep, rowStep);
        return transposed;
    }

    /** Returns a view of some rows, which lasts until the next call. */
    Matrix rows(int first, int count) {
        part = view(part, at(first, 0), count, columns, rowStep, columnStep);
        return part;
    }

    Matrix firstColumns(int count) {
        return transposed().rows(0, count).transposed();
    }

    /** Zeroes the whole array under this view. */
    void clear() {
        Arrays.fill(values, 0);
    }

    /** Overwrites a row with a multiple of a row of another matrix. */
    void setRow(int row, Matrix source, int sourceRow, float factor) {
        int to = at(row, 0), from = source.at(sourceRow, 0);
        for (int column = 0; column < columns; column++, to += columnStep, from += source.columnStep) {
            values[to] = factor * source.values[from];
        }
    }

    private Matrix view(Matrix old, int newOrigin, int newRows, int newColumns, int newRowStep, int newColumnStep) {
        if (old == null) {
            return new Matrix(values, newOrigin, newRows, newColumns, newRowStep, newColumnStep);
        }
        old.origin = newOrigin;
        old.columnStep = newColumnStep;
        old.reshape(newRows, newColumns, newRowStep);
        return old;
    }
}
