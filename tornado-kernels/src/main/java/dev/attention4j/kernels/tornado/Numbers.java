package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** The layout of a table of floats that every attention kernel gets, and the rounding to 16 bits that uses it. */
public final class Numbers {
    /**
     * The table starts with the value of a mantissa's last bit, for each sign and exponent of a 16-bit type, or with the
     * value of each pattern of an 8-bit type.
     */
    private static final int POWERS = 512;

    /** The factor of the products. */
    public static final int SCALE = POWERS;

    /** The factor of a weight that dropout keeps. */
    public static final int BOOST = SCALE + 1;

    /** A NaN, of which OpenCL gets no literal. */
    public static final int NAN = BOOST + 1;

    /** A score program's arguments as floats. The array of integers starts with the same as ints. */
    public static final int ARGUMENTS = NAN + 1;

    public static final int MOST_ARGUMENTS = 64;

    static final int MAGNITUDE = 0x7FFF;
    static final int SIGN = 0x8000;

    private Numbers() {}

    public static int sink(int head) {
        return ARGUMENTS + MOST_ARGUMENTS + head;
    }

    /** Returns where a row of slopes starts. They follow the sinks: one row, or one for each sequence. Float tables come last. */
    public static int slopes(int heads, int row) {
        return sink(heads) + row * heads;
    }

    /** Fills the start of a table for a 16-bit type, on the host. */
    public static void writePowers(FloatArray numbers, int type) {
        int bits = mantissaBits(type);
        int exponents = SIGN >> bits;
        for (int exponent = 0; exponent < exponents; exponent++) {
            float power = exponent == exponents - 1
                    ? Float.POSITIVE_INFINITY
                    : Math.scalb(1f, Math.max(exponent, 1) - (exponents / 2 - 1) - bits);
            numbers.set(exponent, power);
            numbers.set(exponents + exponent, -power);
        }
    }

    /** Returns the 16 bits nearest to a value, with ties to even. */
    @SuppressWarnings("IdentityBinaryExpression") // The one test for NaN that every back end gets right.
    static int narrow(FloatArray numbers, int type, float value) {
        int bits = mantissaBits(type);
        int one = 1 << bits;
        int infinite = (SIGN >> bits) - 1;
        float magnitude = TornadoMath.abs(value);
        int exponent = 1;
        for (int halving = 1; halving <= 15 - bits; halving++) {
            int higher = Math.min(exponent + ((infinite + 1) >> halving), infinite - 1);
            exponent = magnitude < numbers.get(higher) * one ? exponent : higher;
        }
        // Multiplying by the opposite power is exact where a GPU's division is not. Adding 2^23 then rounds.
        float units = magnitude * numbers.get(Math.max(infinite - 1 - exponent, 1)) * one * one;
        units = exponent == infinite - 1 ? units * 0.5f : units;
        int mantissa = (int) (TornadoMath.min(units, 2f * one) + 0x1p23f) - (1 << 23);
        int pattern = ((exponent - 1) << bits) + mantissa + (value < 0 ? SIGN : 0);
        return value == value ? pattern : MAGNITUDE;
    }

    static int mantissaBits(int type) {
        return type == Spec.FLOAT16 ? 10 : 7;
    }
}
