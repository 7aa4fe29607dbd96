package dev.attention4j.internal.memory;

/** The 8-bit float e4m3: a sign, 4 bits of exponent with a bias of 7, and 3 of fraction. Its largest code is NaN. */
public final class Float8 {
    public static final float LARGEST = 448;

    private static final int NAN = 0x7F;
    private static final int SIGN = 0x80;

    /** An e4m3 number has the exponent field and fraction of an f16 that is so many times smaller, subnormal or not. */
    private static final float OVER_FLOAT16 = 256;

    private static final int FRACTION_SHIFT = 7;
    private static final int LEAST_EXPONENT = -6;

    private Float8() {}

    public static float widen(byte code) {
        int magnitude = code & ~SIGN & 0xFF;
        float value = Float.float16ToFloat((short) (magnitude << FRACTION_SHIFT)) * OVER_FLOAT16;
        return magnitude == NAN ? Float.NaN : code < 0 ? -value : value;
    }

    /** Rounds to nearest, ties to even. What is beyond the range saturates, an infinity too. */
    public static byte nearest(float value) {
        if (Float.isNaN(value)) {
            return NAN;
        }
        float magnitude = Math.min(Math.abs(value), LARGEST);
        int exponent = Math.max(Math.getExponent(magnitude), LEAST_EXPONENT);
        int eighths = (int) Math.rint(Math.scalb(magnitude, 3 - exponent));
        int sign = Float.floatToRawIntBits(value) < 0 ? SIGN : 0;
        return (byte) (sign | (8 * (exponent - LEAST_EXPONENT) + eighths));
    }
}
