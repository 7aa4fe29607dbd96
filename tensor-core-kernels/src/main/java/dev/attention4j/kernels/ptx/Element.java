package dev.attention4j.kernels.ptx;

/** A floating-point type in memory. The 16-bit ones travel in pairs, the first of a pair in a register's low half. */
public enum Element {
    F16("f16", 2),
    BF16("bf16", 2),
    FLOAT("f32", 4);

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
        return first.ptx.i32("cvt.rn." + suffix + "x2.f32", second, first);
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
        };
    }

    /** One element, 0 or 1, of a pair that was loaded at once. */
    public F32 widen(I32[] pair, int which) {
        return this == FLOAT ? pair[which].asFloat() : widen(pair[0], which);
    }

    /** One element, 0 or 1, of a pair of this 16-bit type. */
    public F32 widen(I32 pair, int which) {
        return this == BF16 && which == 1 ? pair.and(0xFFFF0000).asFloat() : widen(pair.shr(16 * which));
    }

    public F32 load(Global from) {
        return widen(from.load(bytes)[0]);
    }

    /** One element, or zero where the guard fails. */
    public F32 load(Global from, Pred guard) {
        return widen(from.load(bytes, guard)[0]);
    }

    public void store(Global to, Pred guard, F32 value) {
        to.store(bytes, guard, this == FLOAT ? value.bits() : pack(value, value));
    }
}
