package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;

/**
 * Float32 as two pieces of f16, which carry 22 bits but little range. So each row is counted in a power of two that
 * brings its peak near the top of that range. Elements down to 2⁻¹⁷ of the peak then keep all those bits.
 */
final class RowUnits {
    /** In its unit, a row's peak is below twice this. */
    private static final float PEAK = 0x1p14f;

    private RowUnits() {}

    static F32 ofPeak(F32 peak) {
        return peak.powerOfTwo().times(1 / PEAK).max(peak.ptx().of(Float.MIN_NORMAL));
    }

    /** Exact, unlike the instruction. */
    static F32 inverse(F32 unit) {
        return unit.ptx().of(2 * Float.floatToRawIntBits(1)).minus(unit.bits()).asFloat();
    }

    /** One piece, 0 or 1, of two values that are counted in their unit. */
    static I32 piece(int piece, F32 first, F32 second) {
        I32 leading = Element.F16.pack(first, second);
        return piece == 0
                ? leading
                : Element.F16.pack(
                        first.minus(Element.F16.widen(leading, 0)), second.minus(Element.F16.widen(leading, 1)));
    }
}
