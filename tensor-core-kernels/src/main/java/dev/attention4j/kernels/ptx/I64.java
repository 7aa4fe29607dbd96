package dev.attention4j.kernels.ptx;

/** A 64-bit integer. */
public final class I64 extends Value {
    I64(Ptx ptx, String register) {
        super(ptx, register);
    }

    public I64 plus(I64 other) {
        return ptx.i64("add.s64", this, other);
    }

    public I64 plus(long other) {
        return ptx.i64("add.s64", this, other);
    }

    public I64 times(I64 other) {
        return ptx.i64("mul.lo.s64", this, other);
    }

    public I64 times(long other) {
        return ptx.i64("mul.lo.s64", this, other);
    }

    public I64 xor(I64 other) {
        return ptx.i64("xor.b64", this, other);
    }

    /** Shifts right, filling with zeros. */
    public I64 shr(I32 places) {
        return ptx.i64("shr.u64", this, places);
    }

    public I64 shr(int places) {
        return ptx.i64("shr.u64", this, places);
    }

    public Pred ne(long other) {
        return ptx.pred("setp.ne.s64", this, other);
    }

    public I32 low() {
        return ptx.i32("cvt.u32.u64", this);
    }

    public I32 high() {
        return shr(32).low();
    }

    public F32 toFloat() {
        return ptx.f32("cvt.rn.f32.s64", this);
    }

    public Global asPointer() {
        return new Global(this, 0);
    }
}
