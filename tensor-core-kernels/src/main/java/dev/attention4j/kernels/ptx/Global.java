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

    /** Steps over {@code index} items; the index may not be negative. */
    public Global plus(I32 index, I64 strideBytes) {
        return plus(index.toLong().times(strideBytes));
    }

    /** Steps over {@code index} items; neither value may be negative. */
    public Global plus(I32 index, int strideBytes) {
        return plus(index.timesWide(base.ptx.of(strideBytes)));
    }

    public I32[] load(int bytes) {
        I32[] words = base.ptx.newWords(bytes);
        base.ptx.emit(base.ptx.globalLoad() + type(bytes), Ptx.vector(words), this);
        return words;
    }

    public I32 loadInt() {
        return load(Integer.BYTES)[0];
    }

    public I64 loadLong() {
        return base.ptx.i64("mov.b64", Ptx.vector(load(Long.BYTES)));
    }

    /** Loads where the guard holds, and gives zeros elsewhere. */
    public I32[] load(int bytes, Pred guard) {
        I32[] words = new I32[Math.ceilDiv(bytes, 4)];
        for (int n = 0; n < words.length; n++) {
            words[n] = base.ptx.of(0);
        }
        base.ptx.emit("@" + guard + " " + base.ptx.globalLoad() + type(bytes), Ptx.vector(words), this);
        return words;
    }

    /** Starts to fetch this address's line into the L2 cache. */
    public void prefetch(Pred guard) {
        base.ptx.emit("@" + guard + " prefetch.global.L2", this);
    }

    public void store(int bytes, Pred guard, Value... words) {
        base.ptx.emit("@" + guard + " st.global" + type(bytes), this, Ptx.vector(words));
    }

    /** Adds one float to memory, or on sm_90 also two or four, each atomically. */
    public void addAtomically(Pred guard, F32... terms) {
        if (terms.length == 1) {
            base.ptx.emit("@" + guard + " red.global.add.f32", this, terms[0]);
        } else {
            base.ptx.require(PtxTarget.SM_90);
            base.ptx.emit("@" + guard + " red.global.add.v" + terms.length + ".f32", this, Ptx.vector(terms));
        }
    }

    /** Adds an integer to memory atomically. Unlike a sum of floats, the result does not show the order. */
    public void addAtomically(Pred guard, I64 term) {
        base.ptx.emit("@" + guard + " red.global.add.u64", this, term);
    }

    /** Raises a word of memory to this one atomically, as unsigned numbers: so also as floats that are not negative. */
    public void raiseAtomically(Pred guard, I32 word) {
        base.ptx.emit("@" + guard + " red.global.max.u32", this, word);
    }

    /** Once for the whole warp: returns the counter here, and counts it up, or back to zero from {@code last}. */
    public I32 drawTicket(I32 last) {
        I32 ticket = base.ptx.of(0);
        base.ptx.emit("@" + base.ptx.lane().eq(0) + " atom.global.inc.u32", ticket, this, last);
        return ticket.uniform();
    }

    static String type(int bytes) {
        return bytes < 4 ? ".u" + 8 * bytes : Ptx.words(bytes / 4);
    }

    @Override
    public String toString() {
        return "[" + base + "+" + offset + "]";
    }
}
