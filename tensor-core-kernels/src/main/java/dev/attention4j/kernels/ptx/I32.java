package dev.attention4j.kernels.ptx;

/** A 32-bit integer, signed unless a method says otherwise, or 32 bits of data. */
public final class I32 extends Value {
    I32(Ptx ptx, String register) {
        super(ptx, register);
    }

    /** A new register with this value: a variable, to {@link #set} in a loop or a branch. */
    public I32 copy() {
        return ptx.i32("mov.b32", this);
    }

    public void set(I32 value) {
        ptx.emit("mov.b32", this, value);
    }

    public I32 plus(I32 other) {
        return ptx.i32("add.s32", this, other);
    }

    public I32 plus(int other) {
        return ptx.i32("add.s32", this, other);
    }

    public I32 minus(I32 other) {
        return ptx.i32("sub.s32", this, other);
    }

    public I32 minus(int other) {
        return ptx.i32("sub.s32", this, other);
    }

    public I32 times(I32 other) {
        return ptx.i32("mul.lo.s32", this, other);
    }

    public I32 times(int other) {
        return ptx.i32("mul.lo.s32", this, other);
    }

    /** The quotient, of values that are not negative. */
    public I32 div(int other) {
        // The assembler would divide at full cost even by a power of two.
        if (Integer.bitCount(other) == 1) {
            return shr(Integer.numberOfTrailingZeros(other));
        }
        Reciprocal reciprocal = Reciprocal.of(other);
        return timesWide(ptx.of(reciprocal.multiplier()))
                .shr(reciprocal.shift())
                .low();
    }

    /** Java's quotient, by anything but zero. It takes some twenty instructions. */
    public I32 signedDiv(I32 other) {
        return ptx.i32("div.s32", this, other);
    }

    /** Java's quotient, by a positive number. */
    public I32 signedDiv(int other) {
        I32 magnitude = abs().div(other);
        return lt(0).select(magnitude.negate(), magnitude);
    }

    public I32 abs() {
        return ptx.i32("abs.s32", this);
    }

    /** The quotient rounded up, of values that are not negative. */
    public I32 ceilDiv(int other) {
        return plus(other - 1).div(other);
    }

    /** The remainder, of values that are not negative. */
    public I32 rem(int other) {
        return Integer.bitCount(other) == 1 ? and(other - 1) : minus(div(other).times(other));
    }

    public I32 min(I32 other) {
        return ptx.i32("min.s32", this, other);
    }

    public I32 min(int other) {
        return ptx.i32("min.s32", this, other);
    }

    public I32 max(I32 other) {
        return ptx.i32("max.s32", this, other);
    }

    public I32 max(int other) {
        return ptx.i32("max.s32", this, other);
    }

    public I32 maxUnsigned(I32 other) {
        return ptx.i32("max.u32", this, other);
    }

    public I32 and(I32 other) {
        return ptx.i32("and.b32", this, other);
    }

    public I32 and(int other) {
        return ptx.i32("and.b32", this, other);
    }

    public I32 or(I32 other) {
        return ptx.i32("or.b32", this, other);
    }

    public I32 xor(I32 other) {
        return ptx.i32("xor.b32", this, other);
    }

    public I32 xor(int other) {
        return ptx.i32("xor.b32", this, other);
    }

    /** Shifts left; 32 places or more give zero. */
    public I32 shl(I32 other) {
        return ptx.i32("shl.b32", this, other);
    }

    public I32 shl(int other) {
        return ptx.i32("shl.b32", this, other);
    }

    /** Shifts right, filling with zeros; 32 places or more give zero. */
    public I32 shr(I32 other) {
        return ptx.i32("shr.u32", this, other);
    }

    public I32 shr(int other) {
        return ptx.i32("shr.u32", this, other);
    }

    /** Shifts right, filling with the sign. */
    public I32 signedShr(I32 other) {
        return ptx.i32("shr.s32", this, other);
    }

    /** The low half, 0, or the high half, 1, as a signed number. */
    public I32 signedHalf(int which) {
        return ptx.i32("shr.s32", which == 0 ? shl(Short.SIZE) : this, Short.SIZE);
    }

    /** This number in the low half and another in the high one, each clamped to 16 signed bits. */
    public I32 packedWith(I32 high) {
        return ptx.i32("cvt.pack.sat.s16.s32", high, this);
    }

    public I32 negate() {
        return ptx.of(0).minus(this);
    }

    public I32 not() {
        return ptx.i32("not.b32", this);
    }

    /** The zero bits below the lowest one bit: 32 for zero. */
    public I32 trailingZeros() {
        return ptx.i32("clz.b32", ptx.i32("brev.b32", this));
    }

    public Pred lt(I32 other) {
        return ptx.pred("setp.lt.s32", this, other);
    }

    public Pred lt(int other) {
        return ptx.pred("setp.lt.s32", this, other);
    }

    public Pred ge(I32 other) {
        return ptx.pred("setp.ge.s32", this, other);
    }

    public Pred ge(int other) {
        return ptx.pred("setp.ge.s32", this, other);
    }

    public Pred eq(I32 other) {
        return ptx.pred("setp.eq.s32", this, other);
    }

    public Pred eq(int other) {
        return ptx.pred("setp.eq.s32", this, other);
    }

    public Pred ne(I32 other) {
        return ptx.pred("setp.ne.s32", this, other);
    }

    public Pred ne(int other) {
        return ptx.pred("setp.ne.s32", this, other);
    }

    public Pred geUnsigned(I32 other) {
        return ptx.pred("setp.ge.u32", this, other);
    }

    /** The whole product of two unsigned values. */
    public I64 timesWide(I32 other) {
        return ptx.i64("mul.wide.u32", this, other);
    }

    /** Widens an unsigned value. */
    public I64 toLong() {
        return ptx.i64("cvt.u64.u32", this);
    }

    public I64 toSignedLong() {
        return ptx.i64("cvt.s64.s32", this);
    }

    public F32 toFloat() {
        return ptx.f32("cvt.rn.f32.s32", this);
    }

    /** The same register, read as a float. */
    public F32 asFloat() {
        return new F32(ptx, register);
    }

    /**
     * This value, known only from here on. What a rare branch or an epilogue derives from it is computed there, and so
     * takes no register during the main loop.
     */
    public I32 pinned() {
        return fromLane(ptx.lane());
    }

    /** As {@link #pinned} for a value that is the same in all lanes, whose plain shuffle the assembler would drop. */
    public I32 afresh() {
        return plus(ptx.lane()).uniform();
    }

    /** The value that the given lane of this warp holds. */
    public I32 fromLane(I32 lane) {
        return ptx.i32("shfl.sync.idx.b32", this, lane, 31, -1);
    }

    /** Tells the assembler that this value is the same in all lanes. */
    public I32 uniform() {
        return fromLane(ptx.of(0));
    }

    /** The value of the lane whose number differs from this lane's in {@code laneBits}. */
    public I32 fromPartner(int laneBits) {
        return ptx.i32("shfl.sync.bfly.b32", this, laneBits, 31, -1);
    }
}
