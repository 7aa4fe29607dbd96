package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

/**
 * A float for each key of a tile and each row of a strip, key after key. Kernels walk it a {@linkplain Kernels#line
 * line} at a time, and a lane of a line always belongs to the same row.
 *
 * @param byKey has a row for each key, and a column for each row of the strip
 */
record Lines(Matrix byKey) {
    /** Allocates room for a strip of either form against a tile, with the scratch that {@link Kernels#dots} needs. */
    static Lines allocate(int blockN) {
        return of(new float[2 * (blockN + 1) * KERNELS.line()], blockN, KERNELS.line());
    }

    static Lines of(float[] values, int keys, int width) {
        return new Lines(new Matrix(values, 0, keys, width, width, 1));
    }

    /** Gives the same memory another shape. */
    void reshape(int keys, int width) {
        byKey.reshape(keys, width, width);
    }

    float[] values() {
        return byKey.values;
    }

    int keys() {
        return byKey.rows;
    }

    /** Returns the rows in the strip, which divides the line. */
    int width() {
        return byKey.columns;
    }

    /** Returns where the last line ends; it may have lanes to spare. */
    int end() {
        return Math.ceilDiv(keys() * width(), KERNELS.line()) * KERNELS.line();
    }
}
