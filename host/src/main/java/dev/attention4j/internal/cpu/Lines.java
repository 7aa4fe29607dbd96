package dev.attention4j.internal.cpu;

/**
 * A float for each row of a strip and each key of a tile, key after key. Kernels walk it a {@linkplain Kernels#line
 * line} at a time, and a lane of a line always belongs to the same row.
 *
 * @param width the rows in the strip, which divides the line
 * @param count the lines that hold the keys; the last may have lanes to spare
 */
record Lines(float[] values, int keys, int width, int count) {
    /** Returns the view with a row for each key, and a column for each of the strip's first {@code rows} rows. */
    Matrix byKey(int rows) {
        return new Matrix(values, 0, keys, rows, width, 1);
    }

    /** Returns the same shape in another array. */
    Lines in(float[] other) {
        return new Lines(other, keys, width, count);
    }
}
