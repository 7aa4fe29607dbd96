package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.Factor;

/**
 * What the rounding of an element of out lost: the distance, in 16 signed bits, from the float32 bit pattern of the
 * rounded value to that of the exact one. Backward subtracts Σ dout·out from numbers that may be nearly equal to it, so
 * it needs those bits.
 */
public final class Residual {
    private Residual() {}

    /** Those of a tile, laid out as its rounded values are. */
    public static Factor of(Accumulator values, Element type) {
        return values.paired((first, second) -> of(first, second, type));
    }

    /** Those of two values, as a pair. */
    public static I32 of(F32 first, F32 second, Element type) {
        I32 rounded = type.pack(first, second);
        return first.bits()
                .minus(type.widen(rounded, 0).bits())
                .packedWith(second.bits().minus(type.widen(rounded, 1).bits()));
    }

    /** The value before its rounding, given one half, 0 or 1, of a pair of residuals. */
    public static F32 restore(F32 rounded, I32 pair, int which) {
        return rounded.bits().plus(pair.signedHalf(which)).asFloat();
    }
}
