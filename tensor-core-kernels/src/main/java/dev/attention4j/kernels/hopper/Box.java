package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Sequence;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.TensorMap;
import dev.attention4j.kernels.tile.SharedTile;
import java.util.List;

/**
 * Rows of a tensor that move to or from a {@link SharedTile}, one panel in each copy. Each box of a kernel has a {@link TensorMap}.
 *
 * <p>A map has five axes: column, row, end, head and batch. Row and end both step by one row, and the map starts a
 * whole length axis before the tensor. So a copy can place the end of the row axis at the end of any sequence, and the
 * copy engine never touches what lies past it.
 */
public record Box(Operand operand, int rows, int columns) {
    /** Where the first map lies in the block of parameters. */
    public static final int MAPS_OFFSET = Math.ceilDiv(Arguments.BYTES, TensorMap.BYTES) * TensorMap.BYTES;

    int bytes() {
        return SharedTile.bytes(rows, columns);
    }

    static int bytes(List<Box> boxes) {
        return boxes.stream().mapToInt(Box::bytes).sum();
    }

    /** The coordinates of a copy that starts at a job's first row. */
    I32[] corner(Job rows, int column) {
        Sequence sequence = rows.sequence();
        Ptx ptx = sequence.ptx();
        boolean ofKeys = List.of(Operand.K, Operand.V, Operand.DK, Operand.DV).contains(operand);
        I32 length = ofKeys ? sequence.keyLength() : sequence.queryLength();
        return new I32[] {
            ptx.of(column),
            operand.size(ptx, Operand.ROW).minus(length).plus(rows.start()),
            (ofKeys ? sequence.keyStart() : sequence.queryStart()).plus(length),
            operand.stride(ptx, 1).ne(0).select(rows.head(), 0),
            operand.stride(ptx, 0).ne(0).select(sequence.batch(), 0)
        };
    }
}
