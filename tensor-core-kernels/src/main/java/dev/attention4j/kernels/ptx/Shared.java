package dev.attention4j.kernels.ptx;

/** An address in the block's shared memory: a register plus a constant. Accesses are sized as for {@link Global}. */
public record Shared(I32 base, int offset) {
    public Shared plus(int bytes) {
        return new Shared(base, offset + bytes);
    }

    public Shared plus(I32 bytes) {
        return new Shared(base.plus(bytes), offset);
    }

    /** Flips bits of the address. The constant part must have none of them, nor any below. */
    public Shared xor(int bits) {
        return bits == 0 ? this : new Shared(base.xor(bits), offset);
    }

    public I32[] load(int bytes) {
        return read("ld.shared" + Global.type(bytes), bytes);
    }

    public void store(int bytes, Value... words) {
        base.ptx.emit("st.shared" + Global.type(bytes), this, Ptx.vector(words));
    }

    public void store(int bytes, Pred guard, Value... words) {
        base.ptx.emit("@" + guard + " st.shared" + Global.type(bytes), this, Ptx.vector(words));
    }

    /**
     * Starts to copy 1, 2, 4, 8 or 16 bytes here, or zeros where the guard fails. They may be read once {@link
     * Ptx#awaitCopies} has returned and, by other threads, after a barrier.
     */
    public void copyFrom(Global source, int bytes, Pred guard) {
        if (bytes < Integer.BYTES || !base.ptx.has(PtxTarget.SM_80)) {
            store(bytes, source.load(bytes, guard));
        } else {
            base.ptx.emit(asynchronousCopy(bytes), this, source, bytes, guard.not());
        }
    }

    /** As {@link #copyFrom} for 4 bytes or more, but only in the lanes that take part. */
    public void copyIf(Pred takesPart, Global source, int bytes, Pred guard) {
        if (base.ptx.has(PtxTarget.SM_80)) {
            base.ptx.emit("@" + takesPart + " " + asynchronousCopy(bytes), this, source, bytes, guard.not());
        } else {
            store(bytes, takesPart, source.load(bytes, takesPart.and(guard)));
        }
    }

    /** Loads four 8×8 matrices of 16-bit elements. Lanes 8m to 8m + 7 hold the addresses of the rows of matrix m. */
    public Fragment loadFragment(boolean transposed) {
        I32[] parts = read("ldmatrix.sync.aligned.m8n8.x4" + (transposed ? ".trans" : "") + ".shared.b16", 16);
        return new Fragment(parts[0], parts[1], parts[2], parts[3]);
    }

    /** The same for two matrices, whose rows the first 16 lanes name. */
    public I32[] loadHalfFragment(boolean transposed) {
        return read("ldmatrix.sync.aligned.m8n8.x2" + (transposed ? ".trans" : "") + ".shared.b16", 8);
    }

    /** From sm_90 on, the reverse of {@link #loadFragment}. */
    public void storeFragment(Fragment parts) {
        base.ptx.require(PtxTarget.SM_90);
        base.ptx.emit(
                "stmatrix.sync.aligned.m8n8.x4.shared.b16",
                this,
                Ptx.vector(parts.first(), parts.second(), parts.third(), parts.fourth()));
    }

    private static String asynchronousCopy(int bytes) {
        return "cp.async." + (bytes == 16 ? "cg" : "ca") + ".shared.global";
    }

    private I32[] read(String opcode, int bytes) {
        I32[] words = base.ptx.newWords(bytes);
        base.ptx.emit(opcode, Ptx.vector(words), this);
        return words;
    }

    @Override
    public String toString() {
        return "[" + base + "+" + offset + "]";
    }
}
