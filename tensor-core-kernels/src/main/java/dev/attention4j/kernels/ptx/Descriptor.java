package dev.attention4j.kernels.ptx;

/**
 * How {@code wgmma} finds a factor in shared memory: in panels with rows of 128 bytes, under the 128-byte swizzle.
 *
 * @param word the address and the bytes from one panel to the next, both in units of 16 bytes
 * @param offset bytes to add to that address
 * @param sumsRows whether the sum runs down the rows, as for V in P·V, and not along them, as for K in Q·Kᵀ
 */
public record Descriptor(I32 word, int offset, boolean sumsRows) {
    private static final int UNIT = 16;

    /** Eight rows take 1,024 bytes, and the top bits select the swizzle. */
    private static final int HIGH_WORD = 1024 / UNIT | 1 << 30;

    /** The factor that starts at an address, in a row that is a multiple of eight. */
    public static Descriptor of(Shared start, int panelBytes, boolean sumsRows) {
        return new Descriptor(start.base().div(UNIT).plus((panelBytes / UNIT) << 16), start.offset(), sumsRows);
    }

    public Descriptor plus(int bytes) {
        return new Descriptor(word, offset + bytes, sumsRows);
    }

    I64 bits() {
        return word.ptx.i64("mov.b64", Ptx.vector(word.plus(offset / UNIT), word.ptx.of(HIGH_WORD)));
    }

    int transposeFlag() {
        return sumsRows ? 1 : 0;
    }
}
