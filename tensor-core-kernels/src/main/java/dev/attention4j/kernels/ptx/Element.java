package dev.attention4j.kernels.ptx;

import java.util.Arrays;

/**
 * A type of number in memory. The 16-bit ones travel in pairs, the first of a pair in a register's low half. The 8-bit
 * ones are only read.
 */
public enum Element {
    F16("f16", 2),
    BF16("bf16", 2),
    FLOAT("f32", 4),
    E4M3("e4m3", 1),
    INT8("s8", 1);

    private static final int LOW_HALVES = 0x5410;

    final String suffix;
    private final int bytes;

    Element(String suffix, int bytes) {
        this.suffix = suffix;
        this.bytes = bytes;
    }

    public int bytes() {
        return bytes;
    }

    /** Rounds two floats to a pair of this 16-bit type. */
    public I32 pack(F32 first, F32 second) {
        Ptx ptx = first.ptx;
        return ptx.has(PtxTarget.SM_80)
                ? ptx.i32("cvt.rn." + suffix + "x2.f32", second, first)
                : ptx.i32("prmt.b32", round(first), round(second), LOW_HALVES);
    }

    /** {@code a * b + c} for both elements of pairs of this 16-bit type. */
    public I32 fma(I32 a, I32 b, I32 c) {
        return a.ptx.i32("fma.rn." + suffix + "x2", a, b, c);
    }

    /** The element in the low bits of a register. */
    public F32 widen(I32 bits) {
        return switch (this) {
            case F16 -> bits.ptx.f32("cvt.f32.f16", bits);
            case BF16 -> bits.shl(16).asFloat();
            case FLOAT -> bits.asFloat();
            case E4M3, INT8 -> F16.widen(Widened.of(this, bits).even());
        };
    }

    /** One of several elements that were loaded at once. */
    public F32 widen(I32[] words, int which) {
        int inWord = Integer.BYTES / bytes;
        return this == FLOAT ? words[which].asFloat() : widen(words[which / inWord], which % inWord);
    }

    /** One of the elements in a word, counted from its low end. */
    public F32 widen(I32 word, int which) {
        return this == BF16 && which == 1 ? word.and(0xFFFF0000).asFloat() : widen(word.shr(Byte.SIZE * bytes * which));
    }

    public F32 load(Global from) {
        return widen(from.load(bytes)[0]);
    }

    /** One element, or zero where the guard fails. */
    public F32 load(Global from, Pred guard) {
        return widen(from.load(bytes, guard)[0]);
    }

    /** Stores neighbouring elements in one access. */
    public void store(Global to, Pred guard, F32... values) {
        Value[] words = new Value[Math.ceilDiv(values.length * bytes, Integer.BYTES)];
        Arrays.setAll(
                words,
                n -> this == FLOAT ? values[n] : pack(values[2 * n], values[Math.min(2 * n + 1, values.length - 1)]));
        to.store(values.length * bytes, guard, words);
    }

    /** Rounds to the low half of a register. */
    private I32 round(F32 value) {
        if (this == F16) {
            return value.ptx.i32("cvt.rn.f16.f32", value);
        }
        I32 bits = value.bits();
        I32 nearest = bits.plus(bits.shr(16).and(1)).plus(0x7FFF).shr(16);
        return value.gt(0).or(value.lt(1)).select(nearest, 0x7FFF);
    }
}
