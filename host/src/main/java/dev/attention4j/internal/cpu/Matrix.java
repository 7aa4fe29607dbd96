package dev.attention4j.internal.cpu;

import java.util.Arrays;

/** A strided view of scratch memory. */
record Matrix(float[] values, int origin, int rows, int columns, int rowStep, int columnStep) {
    /** Allocates zeros in row-major order, with each row padded to a whole number of lines. */
    static Matrix padded(int rows, int columns, int line) {
        int pitch = Math.ceilDiv(columns, line) * line;
        return new Matrix(new float[Math.multiplyExact(rows, pitch)], 0, rows, columns, pitch, 1);
    }

    int at(int row, int column) {
        return origin + row * rowStep + column * columnStep;
    }

    float get(int row, int column) {
        return values[at(row, column)];
    }

    Matrix transposed() {
        return new Matrix(values, origin, columns, rows, columnStep, rowStep);
    }

    Matrix rows(int first, int count) {
        return new Matrix(values, at(first, 0), count, columns, rowStep, columnStep);
    }

    /** Zeroes the whole array under this view. */
    void clear() {
        Arrays.fill(values, 0);
    }

    /** Overwrites a row with a multiple of a row of another matrix. */
    void setRow(int row, Matrix source, int sourceRow, float factor) {
        for (int column = 0; column < columns; column++) {
            values[at(row, column)] = factor * source.get(sourceRow, column);
        }
    }
}
