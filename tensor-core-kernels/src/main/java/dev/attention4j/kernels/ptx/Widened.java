package dev.attention4j.kernels.ptx;

import java.util.List;

/**
 * Four 8-bit elements as two pairs of f16, exactly.
 *
 * @param even bytes 0 and 2 of their word
 * @param odd bytes 1 and 3
 */
public record Widened(I32 even, I32 odd) {
    private static final int EVEN_BYTES_FIRST = 0x3120;

    /** These put two bytes of one word under the high bytes of another. */
    private static final int EVEN_BYTES = 0x5250;

    private static final int ODD_BYTES = 0x5351;

    /** Widens a word of an 8-bit type. */
    public static Widened of(Element type, I32 word) {
        if (type == Element.INT8) {
            I32 unsigned = word.xor(0x80808080);
            return new Widened(fromInt8(unsigned, EVEN_BYTES), fromInt8(unsigned, ODD_BYTES));
        }
        Ptx ptx = word.ptx;
        if (ptx.has(PtxTarget.SM_89)) {
            List<String> pairs = ptx.halves(ptx.i32("prmt.b32", word, word, EVEN_BYTES_FIRST));
            return new Widened(
                    ptx.i32("cvt.rn.f16x2.e4m3x2", pairs.getFirst()), ptx.i32("cvt.rn.f16x2.e4m3x2", pairs.getLast()));
        }
        // Only a NaN's magnitude carries into the place of the sign, which becomes the top bit of f16's exponent.
        I32 magnitudes = word.and(0x7F7F7F7F);
        I32 marked = magnitudes.plus(0x01010101).and(0x80808080).or(magnitudes);
        return new Widened(fromE4m3(marked.shl(7), word.shl(Byte.SIZE)), fromE4m3(marked.shr(1), word));
    }

    /** The low bits of 1,024 count ones, so a byte there, with its sign flipped, reads as 1,152 more than it is. */
    private static I32 fromInt8(I32 unsigned, int selector) {
        Ptx ptx = unsigned.ptx;
        return Element.F16.fma(
                ptx.i32("prmt.b32", unsigned, ptx.of(pair(1024)), selector), ptx.of(pair(1)), ptx.of(pair(-1152)));
    }

    /** The biases of the two exponents differ by 8, for subnormal numbers too. */
    private static I32 fromE4m3(I32 magnitudes, I32 signs) {
        Ptx ptx = signs.ptx;
        I32 small = magnitudes.and(0x7F807F80).or(signs.and(0x80008000));
        return Element.F16.fma(small, ptx.of(pair(0x1p8f)), ptx.of(pair(-0f)));
    }

    private static int pair(float value) {
        return Short.toUnsignedInt(Float.floatToFloat16(value)) * 0x10001;
    }
}
