package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.math.TornadoMath;

/**
 * The operations of a score program that take more than one instruction to have Java's meaning on every back end. A
 * boolean is an int, 0 or 1. No negative number is shifted right unless the upper bits are then masked.
 */
final class ScoreOps {
    /** Below this, tanh comes from its series, whose first omitted term is then under a tenth of a float's last bit. */
    private static final float SERIES_LIMIT = 0.25f;

    /** The greatest float that is an int. */
    private static final int LARGEST_EXACT = Integer.MAX_VALUE - 127;

    private ScoreOps() {}

    static int abs(int x) {
        return Math.max(x, -x);
    }

    static float abs(float x) {
        return TornadoMath.abs(x);
    }

    static int min(int a, int b) {
        return Math.min(a, b);
    }

    static int max(int a, int b) {
        return Math.max(a, b);
    }

    static int shiftRight(int x, int bits) {
        int sign = Math.max(Math.min(x, 0), -1);
        return ((x ^ sign) >> bits) ^ sign;
    }

    static int shiftRightUnsigned(int x, int bits) {
        return (x >> bits) & ~(-2 << (Integer.SIZE - 1 - bits));
    }

    /** Divides by a power of two, toward zero. The compiler's own way shifts negative numbers. */
    static int divideByPower(int x, int bits) {
        return (Math.max(x, 0) >> bits) - shiftRightUnsigned(-Math.min(x, 0), bits);
    }

    static int remainderByPower(int x, int bits) {
        return x - (divideByPower(x, bits) << bits);
    }

    static float exp(float x) {
        return TornadoMath.exp(x);
    }

    static float log(float x) {
        return TornadoMath.log(x);
    }

    /** The PTX back end's own tanh is good to only five digits. */
    static float tanh(float x) {
        float square = x * x;
        float series = x + x * square * (-1f / 3 + square * (2f / 15 + square * (-17f / 315 + square * (62f / 2835))));
        float ratio = 1 - 2 / (TornadoMath.exp(2 * x) + 1);
        return square < SERIES_LIMIT * SERIES_LIMIT ? series : ratio;
    }

    static float sqrt(float x) {
        return TornadoMath.sqrt(x);
    }

    static float floor(float x) {
        return TornadoMath.floor(x);
    }

    /** C leaves the cast undefined for a NaN and outside the ints. */
    static int toInt(float x) {
        int inside = (int) TornadoMath.max(TornadoMath.min(x, (float) LARGEST_EXACT), (float) Integer.MIN_VALUE);
        return select(less((float) LARGEST_EXACT, x), Integer.MAX_VALUE, inside) * equal(x, x);
    }

    static int less(int a, int b) {
        return a < b ? 1 : 0;
    }

    static int less(float a, float b) {
        return a < b ? 1 : 0;
    }

    static int lessOrEqual(int a, int b) {
        return a <= b ? 1 : 0;
    }

    /** TornadoVM's own is true of a NaN. */
    static int lessOrEqual(float a, float b) {
        return less(a, b) | equal(a, b);
    }

    static int equal(int a, int b) {
        return a == b ? 1 : 0;
    }

    static int equal(float a, float b) {
        return a == b ? 1 : 0;
    }

    /** An unsigned comparison would do, but the SPIR-V back end lacks it. */
    static int inside(int index, int size) {
        return equal(index, Math.max(Math.min(index, size - 1), 0)) & less(0, size);
    }

    static int select(int test, int yes, int no) {
        return test != 0 ? yes : no;
    }

    static float select(int test, float yes, float no) {
        return test != 0 ? yes : no;
    }
}
