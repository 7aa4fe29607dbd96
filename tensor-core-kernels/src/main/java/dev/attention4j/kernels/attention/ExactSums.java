package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * Sums of floats whose bits do not show the order of their terms, so that any threads may add to them. Each sum is 32
 * integers of 64 bits, one for every eight exponents, with room for 2³² terms and no rounding. Infinities and NaNs go to a
 * float after those. Operand TABLE_SUMS has a row for each of these {@link #PLANES}, so neighbouring sums share accesses.
 */
public final class ExactSums {
    private static final int EXPONENTS = 8;
    private static final int BINS = 256 / EXPONENTS;
    private static final int FRACTION_BITS = 23;

    /** The exponent of the unit of the first bin. */
    private static final int LEAST = -150;

    public static final int PLANES = BINS + 1;

    private ExactSums() {}

    static void add(I32 index, F32 term, Pred guard) {
        Ptx ptx = index.ptx();
        I32 exponent = term.bits().shr(FRACTION_BITS).and(0xFF);
        I32 fraction = term.bits().and((1 << FRACTION_BITS) - 1);
        I32 significand = exponent.eq(0).select(fraction.shl(1), fraction.plus(1 << FRACTION_BITS));
        I32 units = significand.shl(exponent.rem(EXPONENTS));
        at(exponent.div(EXPONENTS), index)
                .addAtomically(
                        guard.and(term.isFinite()),
                        term.lt(0).select(units.negate(), units).toSignedLong());
        at(ptx.of(BINS), index).addAtomically(guard.and(term.isFinite().not()), term);
    }

    /** Rounds a sum that is complete. */
    public static F32 read(I32 index) {
        Ptx ptx = index.ptx();
        F32 sum = Element.FLOAT.load(at(ptx.of(BINS), index));
        for (int bin = 0; bin < BINS; bin++) {
            // The unit itself may be too small for a float.
            F32 rootOfUnit = ptx.of(Math.scalb(1f, (LEAST + bin * EXPONENTS) / 2));
            sum = at(ptx.of(bin), index).loadLong().toFloat().times(rootOfUnit).fma(rootOfUnit, sum);
        }
        return sum;
    }

    private static Global at(I32 plane, I32 index) {
        Ptx ptx = index.ptx();
        return Operand.TABLE_SUMS
                .address(ptx)
                .plus(plane, Operand.TABLE_SUMS.stride(ptx, Operand.ROW))
                .plus(index, Long.BYTES);
    }
}
