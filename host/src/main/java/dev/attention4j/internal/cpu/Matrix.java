package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import java.util.Arrays;

/**
 * A strided view of one worker's scratch memory. The views that a full tile needs are made only once, so that the tile
 * loop leaves no garbage to push the tiles out of the cache.
 */
final class Matrix {
    final float[] values;
    final int origin;
    final int rows;
    final int columns;
    final int rowStep;
    final int columnStep;

    private Matrix transposed;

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

    Matrix transposed() {
        if (transposed == null) {
            transposed = new Matrix(values, origin, columns, rows, columnStep, rowStep);
            transposed.transposed = this;
        }
        return transposed;
    }

    Matrix rows(int first, int count) {
        return count == rows ? this : new Matrix(values, at(first, 0), count, columns, rowStep, columnStep);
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
}
