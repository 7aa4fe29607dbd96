package dev.attention4j.kernels.ptx;

/**
 * An address in device memory: a register plus a constant. An access moves 1, 2, 4, 8 or 16 bytes, aligned to its size,
 * in as many registers as they fill. A kernel must not load what it also stores.
 */
public record Global(I64 base, int offset) {
    public Global plus(int bytes) {
        return new Global(base, offset + bytes);
    }

    public Global plus(I64 bytes) {
        return new Global(base.plus(bytes), offset);
    }

    /** Steps over {@code index} items; neither value may be negative. */
    public Global plus(I32 index, I32 strideBytes) {
        return plus(index.timesWide(strideBytes));
    }

    public Global plus(I32 index, int strideBytes) {
        return plus(index, base.ptx.of(strideBytes));
    }

    public I32 loadInt() {
        return base.ptx.i32("ld.global.nc.b32", this);
    }

    /** Loads where the guard holds, and gives zeros elsewhere. */
    public I32[] load(int bytes, Pred guard) {
        I32[] words = new I32[Math.ceilDiv(bytes, 4)];
        for (int n = 0; n < words.length; n++) {
            words[n] = base.ptx.of(0);
        }
        base.ptx.emit("@" + guard + " ld.global.nc" + type(bytes), Ptx.vector(words), this);
        return words;
    }

    public void store(int bytes, Pred guard, Value... words) {
        base.ptx.emit("@" + guard + " st.global" + type(bytes), this, Ptx.vector(words));
    }

    /** Adds four floats to memory, each atomically. Needs sm_90. */
    public void addAtomically(Pred guard, F32 a, F32 b, F32 c, F32 d) {
        base.ptx.requireHopper();
        base.ptx.emit("@" + guard + " red.global.add.v4.f32", this, Ptx.vector(a, b, c, d));
    }

    static String type(int bytes) {
        return bytes < 4 ? ".u" + 8 * bytes : Ptx.words(bytes / 4);
    }

    @Override
    public String toString() {
        return "[" + base + "+" + offset + "]";
    }
}
