package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.Exponential.C0;
import static dev.attention4j.internal.cpu.Exponential.C1;
import static dev.attention4j.internal.cpu.Exponential.C2;
import static dev.attention4j.internal.cpu.Exponential.C3;
import static dev.attention4j.internal.cpu.Exponential.C4;
import static dev.attention4j.internal.cpu.Exponential.C5;
import static dev.attention4j.internal.cpu.Exponential.FRACTION_BITS;
import static dev.attention4j.internal.cpu.Exponential.LOG2_E;
import static dev.attention4j.internal.cpu.Exponential.LOWEST_ARGUMENT;
import static dev.attention4j.internal.cpu.Exponential.ROUNDER;

/**
 * The functions that are no {@link Primitive}, in terms of those. The Vector API's own exp, log and tanh change their
 * bits when they are compiled, and no vector instruction of x86 divides ints.
 */
final class WordMath {
    /** ln 2 in two parts, of which the first is exact when multiplied by any exponent. */
    private static final float LN2_HIGH = 0x1.62e4p-1f;

    private static final float LN2_LOW = (float) (Math.log(2) - LN2_HIGH);

    private static final float OVERFLOWING_ARGUMENT = 89;
    private static final int EXPONENT_BIAS = 127;

    private WordMath() {}

    /** Gives 0 for what would hardly be a normal float. It scales in two steps, since 2^128 is no float. */
    static Word exp(Word argument) {
        Word vanishes = argument.less(Word.of(LOWEST_ARGUMENT));
        Word highest = Word.of(OVERFLOWING_ARGUMENT);
        Word x = vanishes.select(Word.of(0f), highest.less(argument).select(highest, argument));
        Word rounded = x.fma(Word.of(LOG2_E), Word.of(ROUNDER));
        Word n = rounded.minus(Word.of(ROUNDER));
        Word f = n.fma(Word.of(-LN2_LOW), n.fma(Word.of(-LN2_HIGH), x)).times(Word.of(LOG2_E));
        Word exponent = rounded.reinterpreted().minus(Word.of(ROUNDER).reinterpreted());
        Word half = exponent.shiftRight(1);
        Word value = series(f).fma(f, Word.of(1f)).times(twoTo(half)).times(twoTo(exponent.minus(half)));
        return vanishes.select(Word.of(0f), value);
    }

    /** Takes {@code x = 2^e · (1 + f)} with 1 + f within √2 of 1, and {@code ln(1 + f) = 2 artanh(f / (2 + f))}. */
    static Word log(Word x) {
        Word isTiny = x.less(Word.of(Float.MIN_NORMAL));
        Word bits = isTiny.select(x.times(Word.of(0x1p23f)), x).reinterpreted();
        Word exponent =
                bits.minus(Word.of((float) Math.sqrt(0.5)).reinterpreted()).shiftRight(FRACTION_BITS);
        Word f = bits.minus(exponent.shiftLeft(FRACTION_BITS)).reinterpreted().minus(Word.of(1f));
        Word e = isTiny.select(exponent.minus(Word.of(FRACTION_BITS)), exponent).toFloat();
        Word s = f.over(f.plus(Word.of(2f)));
        Word z = s.times(s);
        Word halfSquare = f.times(f).times(Word.of(0.5f));
        Word tail = polynomial(z, 2f / 9, 2f / 7, 2f / 5, 2f / 3).fma(z, halfSquare);
        Word small = s.fma(tail, e.times(Word.of(LN2_LOW))).minus(halfSquare);
        Word value = e.fma(Word.of(LN2_HIGH), small.plus(f));
        Word isOrdinary = Word.of(0f).less(x).and(x.less(Word.of(Float.POSITIVE_INFINITY)));
        Word ofOthers = x.isEqual(Word.of(0f)).select(Word.of(Float.NEGATIVE_INFINITY), Word.apply(Primitive.SQRT, x));
        return isOrdinary.select(value, ofOthers);
    }

    /** Uses {@code tanh |x| = -m / (2 + m)} with {@code m = exp(-2|x|) - 1}, which keeps its digits near 0. */
    static Word tanh(Word x) {
        Word lowest = Word.of(-64f);
        Word unbounded = x.abs().times(Word.of(-2 * LOG2_E));
        Word t = unbounded.less(lowest).select(lowest, unbounded);
        Word rounded = t.plus(Word.of(ROUNDER));
        Word f = t.minus(rounded.minus(Word.of(ROUNDER)));
        Word power = rounded.reinterpreted().shiftLeft(FRACTION_BITS).reinterpreted();
        Word m = series(f).times(f).fma(power, power.minus(Word.of(1f)));
        Word sign = x.reinterpreted().and(Word.of(Integer.MIN_VALUE));
        return m.over(m.plus(Word.of(2f))).abs().reinterpreted().or(sign).reinterpreted();
    }

    static Word floor(Word x) {
        Word truncated = x.toInt().toFloat();
        Word below = x.less(truncated).select(truncated.minus(Word.of(1f)), truncated);
        return x.abs().less(Word.of(0x1p23f)).select(below, x);
    }

    /**
     * Divides ints exactly. A reciprocal that is a little too small gives a quotient short by at most 2^11; that of the
     * remainder is then short by at most 1.
     */
    static Word quotient(Word a, Word b) {
        if (b.op == Primitive.CONSTANT && b.bits > 0 && Integer.bitCount(b.bits) == 1) {
            Word towardZero = a.shiftRight(Integer.SIZE - 1).and(Word.of(b.bits - 1));
            return a.plus(towardZero).shiftRight(Integer.numberOfTrailingZeros(b.bits));
        }
        Word reciprocal = Word.of(1 - 0x1p-21f).over(b.toFloat());
        Word first = a.toFloat().times(reciprocal).toInt();
        Word rest = a.minus(first.times(b));
        Word second = rest.toFloat().times(reciprocal).toInt();
        Word isShort = Word.of(0).atMost(rest.minus(second.times(b)).abs().minus(b.abs()));
        Word sign = Word.apply(Primitive.XOR, a, b).shiftRight(Integer.SIZE - 1).or(Word.of(1));
        return first.plus(second).plus(isShort.select(sign, Word.of(0)));
    }

    static Word remainder(Word a, Word b) {
        return a.minus(quotient(a, b).times(b));
    }

    /** Returns {@code (2^f - 1) / f}. */
    private static Word series(Word f) {
        return polynomial(f, C5, C4, C3, C2, C1, C0);
    }

    private static Word polynomial(Word x, float highest, float... lower) {
        Word sum = Word.of(highest);
        for (float coefficient : lower) {
            sum = sum.fma(x, Word.of(coefficient));
        }
        return sum;
    }

    private static Word twoTo(Word exponent) {
        return exponent.plus(Word.of(EXPONENT_BIAS)).shiftLeft(FRACTION_BITS).reinterpreted();
    }
}
