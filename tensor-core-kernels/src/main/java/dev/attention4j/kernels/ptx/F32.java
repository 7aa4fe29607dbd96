package dev.attention4j.kernels.ptx;

import java.util.function.BinaryOperator;

/** A float. Operations are never fused behind the back of the caller, so equal code gives equal bits in any kernel. */
public final class F32 extends Value {
    F32(Ptx ptx, String register) {
        super(ptx, register);
    }

    /** A new register with this value: a variable, to {@link #set} in a loop or a branch. */
    public F32 copy() {
        return ptx.f32("mov.b32", this);
    }

    public void set(F32 value) {
        ptx.emit("mov.b32", this, value);
    }

    public F32 plus(F32 other) {
        return ptx.f32("add.rn.f32", this, other);
    }

    public F32 plus(float other) {
        return plus(ptx.of(other));
    }

    public F32 minus(F32 other) {
        return ptx.f32("sub.rn.f32", this, other);
    }

    public F32 times(F32 other) {
        return ptx.f32("mul.rn.f32", this, other);
    }

    public F32 times(float other) {
        return times(ptx.of(other));
    }

    /** {@code this * factor + addend}, rounded once. */
    public F32 fma(F32 factor, F32 addend) {
        return ptx.f32("fma.rn.f32", this, factor, addend);
    }

    public F32 fma(F32 factor, float addend) {
        return fma(factor, ptx.of(addend));
    }

    /** The quotient, rounded correctly. */
    public F32 dividedBy(F32 other) {
        return ptx.f32("div.rn.f32", this, other);
    }

    /** The quotient to within two units in the last place, with no slow path for the assembler to call. */
    F32 roughlyOver(F32 other) {
        return ptx.f32("div.full.f32", this, other);
    }

    public F32 floor() {
        return ptx.f32("cvt.rmi.f32.f32", this);
    }

    /** The square root, to within a unit in the last place. */
    public F32 sqrt() {
        return ptx.f32("sqrt.approx.f32", this);
    }

    /** Rounds toward zero and saturates, and gives 0 for a NaN, as Java's cast does. */
    public I32 toInt() {
        return ptx.i32("cvt.rzi.s32.f32", this);
    }

    /** The smaller value; a NaN loses to any number. */
    public F32 min(F32 other) {
        return ptx.f32("min.f32", this, other);
    }

    /** The larger value; a NaN loses to any number. */
    public F32 max(F32 other) {
        return ptx.f32("max.f32", this, other);
    }

    public F32 abs() {
        return ptx.f32("abs.f32", this);
    }

    public F32 negate() {
        return ptx.f32("neg.f32", this);
    }

    public F32 exp2() {
        return ptx.f32("ex2.approx.ftz.f32", this);
    }

    public F32 log2() {
        return ptx.f32("lg2.approx.ftz.f32", this);
    }

    public F32 reciprocal() {
        return ptx.f32("rcp.approx.ftz.f32", this);
    }

    /** The greatest power of two that the magnitude reaches: zero below the normal numbers. */
    public F32 powerOfTwo() {
        return bits().and(0x7F800000).asFloat();
    }

    public Pred gt(F32 other) {
        return ptx.pred("setp.gt.f32", this, other);
    }

    public Pred ge(F32 other) {
        return ptx.pred("setp.ge.f32", this, other);
    }

    public Pred eq(F32 other) {
        return ptx.pred("setp.eq.f32", this, other);
    }

    /** False for an infinity or a NaN. */
    public Pred isFinite() {
        return abs().lt(Float.POSITIVE_INFINITY);
    }

    public Pred gt(float other) {
        return gt(ptx.of(other));
    }

    public Pred lt(float other) {
        return ptx.of(other).gt(this);
    }

    /** True also for a NaN. */
    public Pred ne(float other) {
        return ptx.pred("setp.neu.f32", this, ptx.of(other));
    }

    /** The same register, read as bits. */
    public I32 bits() {
        return new I32(ptx, register);
    }

    /** See {@link I32#fromPartner}. */
    public F32 fromPartner(int laneBits) {
        return bits().fromPartner(laneBits).asFloat();
    }

    /** Combines the values of the lanes whose numbers differ only in {@code laneBits}; each of them gets the result. */
    public F32 acrossLanes(int laneBits, BinaryOperator<F32> combine) {
        F32 result = this;
        for (int rest = laneBits; rest != 0; rest &= rest - 1) {
            result = combine.apply(result, result.fromPartner(Integer.lowestOneBit(rest)));
        }
        return result;
    }
}
