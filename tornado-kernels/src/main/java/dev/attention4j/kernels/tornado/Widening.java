package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** Finds the exact value of 16 bits by arithmetic, since no way to reinterpret bits works on every back end. */
final class Widening {
    private Widening() {}

    /** @param bits those of the mantissa */
    static float widen(FloatArray numbers, int bits, int pattern) {
        int one = 1 << bits;
        int magnitude = pattern & Numbers.MAGNITUDE;
        // A subnormal has no leading one, and is the smaller of the two. A NaN comes out as 0 times infinity.
        int mantissa = Math.min(magnitude, (pattern & (one - 1)) | one);
        return (magnitude > Numbers.SIGN - one ? 0 : mantissa) * numbers.get((pattern & 0xFFFF) >> bits);
    }
}
