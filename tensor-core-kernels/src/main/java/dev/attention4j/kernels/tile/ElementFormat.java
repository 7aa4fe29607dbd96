package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.Element;

/**
 * How the elements of a tensor reach the tensor cores, which multiply 16-bit numbers.
 *
 * @param scaled whether each row is counted in a {@link RowUnits unit} of its own, as pieces of f16 that add up to it
 */
public record ElementFormat(Element stored, boolean scaled) {
    /** The 16-bit pieces of an element. */
    public int pieces() {
        return stored.bytes() / Short.BYTES;
    }

    public Element piece() {
        return scaled ? Element.F16 : stored;
    }

    /** Those of a {@link OperandTile}. */
    public int bytes(int rows, int columns) {
        int units = scaled ? Math.ceilDiv(rows * Float.BYTES, SharedTile.ROW_BYTES) * SharedTile.ROW_BYTES : 0;
        return SharedTile.bytes(rows, columns * pieces()) + units;
    }
}
