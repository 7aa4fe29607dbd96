package dev.attention4j.internal.function;

import java.util.function.DoubleBinaryOperator;

/** Bounds of a value over many pairs. A boolean lies within 0 and 1, and a float that may be NaN has NaN for both. */
record Interval(double low, double high) {
    static final Interval ANY_FLOAT = new Interval(Double.NaN, Double.NaN);
    static final Interval ANY_INT = new Interval(Integer.MIN_VALUE, Integer.MAX_VALUE);

    /** More than a float32 operation of any engine, or the rounding of a double, can be off by. */
    private static final double SLACK = 0x1p-18;

    static Interval of(double value) {
        return new Interval(value, value);
    }

    /** Returns the bounds of a condition. */
    static Interval of(boolean always, boolean never) {
        return new Interval(always ? 1 : 0, never ? 0 : 1);
    }

    boolean isPoint() {
        return low == high;
    }

    boolean contains(double value) {
        return !(value < low || value > high);
    }

    Interval hull(Interval other) {
        return new Interval(Math.min(low, other.low), Math.max(high, other.high));
    }

    /** Returns the bounds of a function that, with either argument fixed, only rises or only falls. */
    Interval corners(Interval other, DoubleBinaryOperator function) {
        return of(function.applyAsDouble(low, other.low))
                .hull(of(function.applyAsDouble(low, other.high)))
                .hull(of(function.applyAsDouble(high, other.low)))
                .hull(of(function.applyAsDouble(high, other.high)));
    }

    Interval abs() {
        return new Interval(contains(0) ? 0 : Math.min(Math.abs(low), Math.abs(high)), Math.max(-low, high));
    }

    boolean fitsInt() {
        return low >= Integer.MIN_VALUE && high <= Integer.MAX_VALUE;
    }

    /** Returns bounds that hold however floats are rounded. Near the end of their range, anything may come of them. */
    Interval widened() {
        return Math.max(-low, high) < Float.MAX_VALUE / 2
                ? new Interval(
                        low - Math.abs(low) * SLACK - Float.MIN_NORMAL,
                        high + Math.abs(high) * SLACK + Float.MIN_NORMAL)
                : ANY_FLOAT;
    }
}
