package dev.attention4j.kernels.ptx;

/** A register: one value in each thread. */
public abstract sealed class Value permits I32, I64, F32, Pred {
    final Ptx ptx;
    final String register;

    Value(Ptx ptx, String register) {
        this.ptx = ptx;
        this.register = register;
    }

    /** The kernel that this value belongs to. */
    public final Ptx ptx() {
        return ptx;
    }

    @Override
    public final String toString() {
        return register;
    }
}
