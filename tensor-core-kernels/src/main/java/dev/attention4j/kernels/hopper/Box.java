package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.ptx.TensorMap;
import dev.attention4j.kernels.tile.SharedTile;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;

/**
 * Rows of a tensor that the copy engine moves to or from a {@link SharedTile}. Each box of a kernel has a {@link
 * TensorMap}.
 *
 * <p>A map has five axes: column, row, head, end and back. The row axis has {@link #ROWS} rows, of which a sequence or a
 * page takes the last, so what lies past it is loaded as zeros and never stored. The end axis steps to where that
 * sequence ends, and the last one goes back by the whole row axis, since addresses wrap around at 2⁶⁴. The map could
 * not simply start that far before the tensor: to load zeros, the copy engine touches its start. The map of a
 * bias uses only its own four axes, since the scores past a sequence's end are hidden anyway.
 *
 * @param run the rows of one copy, which takes one panel's columns
 */
public record Box(Operand operand, int rows, int columns, int run) {
    /** Where the first map lies in the block of parameters. */
    public static final int MAPS_OFFSET = Math.ceilDiv(Arguments.BYTES, TensorMap.BYTES) * TensorMap.BYTES;

    /** The size of the row axis, and the one index on the last axis that is used. */
    public static final int ROWS = SequenceInfo.LENGTH_LIMIT;

    /** The bytes of a step along the end axis, and the least that count as those of a row. */
    public static final int STEP = 16;

    /** The end axis reaches this far into a tensor. */
    public static final long REACH_BYTES = (long) STEP * Integer.MAX_VALUE;

    private static final Set<Operand> OF_KEYS = Set.of(Operand.K, Operand.V, Operand.DK, Operand.DV);

    static int bytes(List<Box> boxes) {
        return boxes.stream().mapToInt(Box::bytes).sum();
    }

    /** The tile of an operand, where the tiles of some boxes lie end to end. */
    static SharedTile tile(Shared buffer, List<Box> boxes, Operand operand) {
        int place = boxes.stream().map(Box::operand).toList().indexOf(operand);
        Box box = boxes.get(place);
        return new SharedTile(buffer.plus(bytes(boxes.subList(0, place))), box.rows, box.columns);
    }

    int bytes() {
        return SharedTile.bytes(rows, columns);
    }

    /**
     * Gives the copies of one run, each with its place in shared memory and its coordinates.
     *
     * @param tile the origin of the tile, whose first row is the job's
     * @param down the run's first row in the tile
     */
    void forEachCopy(Shared tile, WorkTile job, I32 down, I32 firstColumn, BiConsumer<Shared, I32[]> copy) {
        Shared start = tile.plus(down.times(SharedTile.ROW_BYTES));
        I32[] corner = corner(job.sequence(), job.head(), job.start().plus(down));
        for (int column = 0; column < columns; column += SharedTile.PANEL) {
            corner[0] = firstColumn.plus(column);
            copy.accept(start.plus(SharedTile.bytes(rows, column)), corner);
        }
    }

    private I32[] corner(SequenceInfo sequence, I32 head, I32 row) {
        if (operand == Operand.BIAS) {
            I32 zero = row.ptx().of(0);
            return new I32[] {zero, row, unlessShared(head, 1), unlessShared(sequence.batch(), 0), zero};
        }
        if (!OF_KEYS.contains(operand)) {
            return corner(sequence.batch(), head, sequence.queryStart(), sequence.queryLength(), row);
        }
        int pageSize = sequence.variant().pageSize();
        if (pageSize == 0) {
            return corner(sequence.batch(), head, sequence.keyStart(), sequence.keyLength(), row);
        }
        I32 index = row.div(pageSize);
        I32 filled = sequence.keyLength().minus(index.times(pageSize)).max(0).min(pageSize);
        if (sequence.variant().has(Feature.EVICTED_PAGES)) {
            filled = index.ge(sequence.firstLiveKey().div(pageSize)).select(filled, 0);
        }
        I32 page = Operand.PAGE_TABLE
                .at(sequence.batch())
                .plus(index, Integer.BYTES)
                .load(Integer.BYTES, filled.ne(0))[0];
        return corner(page.uniform(), head, row.ptx().of(0), filled, row.rem(pageSize));
    }

    /** The coordinates of one of {@code length} rows, which lie on the length axis from {@code start} on. */
    private I32[] corner(I32 batch, I32 head, I32 start, I32 length, I32 row) {
        Ptx ptx = row.ptx();
        I32 end = start.plus(length).times(steps(ptx, Operand.ROW).max(1)).plus(batch.times(steps(ptx, 0)));
        return new I32[] {ptx.of(0), row.minus(length).min(0).plus(ROWS), unlessShared(head, 1), end, ptx.of(ROWS)};
    }

    private I32 unlessShared(I32 index, int axis) {
        return operand.stride(index.ptx(), axis).ne(0).select(index, 0);
    }

    private I32 steps(Ptx ptx, int axis) {
        return operand.stride(ptx, axis)
                .shr(Integer.numberOfTrailingZeros(STEP))
                .low();
    }
}
