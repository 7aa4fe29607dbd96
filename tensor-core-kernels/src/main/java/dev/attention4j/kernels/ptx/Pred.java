package dev.attention4j.kernels.ptx;

/** A truth value. */
public final class Pred extends Value {
    Pred(Ptx ptx, String register) {
        super(ptx, register);
    }

    public Pred and(Pred other) {
        return ptx.pred("and.pred", this, other);
    }

    public Pred or(Pred other) {
        return ptx.pred("or.pred", this, other);
    }

    public Pred xor(Pred other) {
        return ptx.pred("xor.pred", this, other);
    }

    public Pred not() {
        return ptx.pred("not.pred", this);
    }

    public I32 select(I32 ifTrue, I32 ifFalse) {
        return ptx.i32("selp.b32", ifTrue, ifFalse, this);
    }

    public I32 select(I32 ifTrue, int ifFalse) {
        return select(ifTrue, ptx.of(ifFalse));
    }

    public F32 select(F32 ifTrue, F32 ifFalse) {
        return select(ifTrue.bits(), ifFalse.bits()).asFloat();
    }

    public F32 select(F32 ifTrue, float ifFalse) {
        return select(ifTrue, ptx.of(ifFalse));
    }

    public Pred inAnyLane() {
        return ptx.pred("vote.sync.any.pred", this, -1);
    }

    /** Bit n is the truth in lane n. */
    public I32 ballot() {
        return ptx.i32("vote.sync.ballot.b32", this, -1);
    }
}
