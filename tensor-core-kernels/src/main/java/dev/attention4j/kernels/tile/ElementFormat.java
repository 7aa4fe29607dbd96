package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.Element;

/**
 * How the elements of a tensor reach the tensor cores, which multiply 16-bit numbers. Those of 8 bits are widened in
 * registers, by {@link ByteFragments}.
 *
 * @param scaled whether each row is counted in a {@link RowUnits unit} of its own, as pieces of f16 that add up to it
 * @param deinterleaved whether scaling also puts the even ones of every 16 columns first, to meet 8-bit rows
 */
public record ElementFormat(Element stored, boolean scaled, boolean deinterleaved) {
    /** The 16-bit pieces of an element. */
    public int pieces() {
        return Math.ceilDiv(stored.bytes(), Short.BYTES);
    }

    public Element piece() {
        return scaled || isQuantized() ? Element.F16 : stored;
    }

    /** Those of a {@link OperandTile}. */
    public int bytes(int rows, int columns) {
        return SharedTile.bytes(rows, halves(columns)) + (scaled ? RowFactors.bytes(rows) : 0);
    }

    boolean isQuantized() {
        return stored.bytes() == 1;
    }

    /** The 16-bit words that so many elements fill. */
    int halves(int columns) {
        return Math.ceilDiv(columns * stored.bytes(), Short.BYTES);
    }
}
