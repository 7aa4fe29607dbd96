package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

/**
 * Transposes matrices of which one side is a power of two, at any vector width. Interleaving the halves of an array
 * moves one bit of each index from the top to the bottom, and a transpose moves all the bits of the row. One worker's.
 */
final class Transposer {
    private interface Shuffle {
        void apply(float[] from, float[] to, int length);
    }

    private static final Shuffle INTERLEAVE = KERNELS::interleave;
    private static final Shuffle DEINTERLEAVE = KERNELS::deinterleave;

    private float[] spare = new float[0];

    /** Turns {@code [width][pitch]} into {@code [pitch][width]}. The pitch is a whole number of lines. */
    void toLanes(float[] from, float[] to, int width, int pitch) {
        repeat(INTERLEAVE, from, to, width, pitch);
    }

    /** Undoes {@link #toLanes}. */
    void toRows(float[] from, float[] to, int width, int pitch) {
        repeat(DEINTERLEAVE, from, to, width, pitch);
    }

    private void repeat(Shuffle shuffle, float[] from, float[] to, int width, int pitch) {
        int length = width * pitch;
        if (spare.length < length) {
            spare = new float[length];
        }
        float[] source = from;
        for (int left = Integer.numberOfTrailingZeros(width); left > 0; left--) {
            float[] target = left % 2 == 1 ? to : spare;
            shuffle.apply(source, target, length);
            source = target;
        }
    }
}
