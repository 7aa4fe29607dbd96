package dev.attention4j.internal.cpu;

/** The constants of {@code exp x = 2^n · 2^f}, where {@code n + f = x · log2 e} and n is the nearest integer. */
final class Exponential {
    static final float LOG2_E = 1.442695f;

    /** Adding this rounds to an integer n, and leaves the exponent bits of 2^n at the low end of the float. */
    static final float ROUNDER = 0x1.8p23f + 127;

    static final int FRACTION_BITS = 23;

    /** Below this the exponential is hardly a normal float, and is taken as 0. */
    static final float LOWEST_ARGUMENT = -87;

    // The minimax polynomial of (2^f - 1) / f for |f| <= 1/2, with a relative error of 1.1e-8.
    static final float C0 = 0.6931472f;
    static final float C1 = 0.24022649f;
    static final float C2 = 0.055503573f;
    static final float C3 = 0.009618238f;
    static final float C4 = 0.0013390735f;
    static final float C5 = 1.5403512E-4f;

    private Exponential() {}
}
