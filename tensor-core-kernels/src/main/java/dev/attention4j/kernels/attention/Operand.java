package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.I64;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * A tensor in the block of parameters: an address, four strides in bytes and four sizes. The axes are batch, head, row
 * and column. An axis of size 1 has stride 0, so one formula addresses dense, packed and broadcast tensors.
 */
public enum Operand {
    Q,
    K,
    V,
    /** A float32 for each row of an 8-bit K. */
    K_SCALE,
    V_SCALE,
    OUT,
    LSE,
    DOUT,
    /** At address 0 if there is none. */
    DLSE,
    /** In float32. */
    TOTAL_OUT,
    TOTAL_LSE,
    DQ,
    DK,
    DV,
    BIAS,
    DBIAS,
    ALIBI_SLOPES,
    SINKS,
    DSINKS,
    /** What a {@link ScoreCode} reads: contiguous float32, and int32. */
    FLOAT_TABLES,
    INT_TABLES,
    DTABLES,
    /** The {@link ExactSums} from which DTABLES is made. */
    TABLE_SUMS,
    /** Int32, with one row of page numbers for each sequence. */
    PAGE_TABLE,
    /** One {@link SequenceInfo#entry} for each sequence. */
    SEQUENCES,
    /** The table of a {@link Summary}. */
    SUMMARY,
    /** The bits of a {@link Summary}. */
    SUMMARY_BITS,
    /** The cells of a {@link Summary}'s regions, if it has any. */
    SUMMARY_DIRECTORY,
    /** The {@link RowStatistics} of each row. */
    STATISTICS,
    /** The {@link Residual} of each element of OUT. */
    RESIDUAL,
    /** The {@link Partials} of each row. */
    PARTIALS,
    /** The {@link QuerySums} of each head. */
    QUERY_SUMS,
    /** The {@link GradientParts} of each row. */
    DQ_PARTS,
    DK_PARTS,
    DV_PARTS,
    /** Aligned copies of other operands. */
    REPACKED,
    /** The table of the {@link Summary} of a bias. */
    BIAS_SUMMARY,
    /** The greatest bias in each of its blocks, and after each row of them, a bias that every query of the row sees or passes. */
    BIAS_PEAKS,
    /** Four floats: the greatest squared norms of the rows of q, k and v, and whether those are needed. */
    BOUNDS,
    /** A counter from which blocks draw their work. It is zero before and after each launch. */
    TICKETS,
    /** What a kernel that only moves data reads. */
    SOURCE,
    /** What a kernel that only moves data writes. */
    TARGET;

    public static final int AXES = 4;
    public static final int ROW = 2;
    public static final int COLUMN = 3;

    static final int BYTES = Long.BYTES + AXES * (Long.BYTES + Integer.BYTES);

    public Global address(Ptx ptx) {
        return ptx.longParameter(addressOffset()).asPointer();
    }

    public I64 stride(Ptx ptx, int axis) {
        return ptx.longParameter(strideOffset(axis));
    }

    public I32 size(Ptx ptx, int axis) {
        return ptx.intParameter(sizeOffset(axis));
    }

    /** The element at these indices of the leading axes; none is negative. */
    public Global at(I32... indices) {
        Ptx ptx = indices[0].ptx();
        Global address = address(ptx);
        for (int axis = 0; axis < indices.length; axis++) {
            address = address.plus(indices[axis], stride(ptx, axis));
        }
        return address;
    }

    /** A head's first element. */
    public Global ofHead(I32 head) {
        return address(head.ptx()).plus(head, stride(head.ptx(), 1));
    }

    @SuppressWarnings("EnumOrdinal") // Kernels and their arguments are always made by the same build.
    int addressOffset() {
        return Scalar.ALL_BYTES + ordinal() * BYTES;
    }

    int strideOffset(int axis) {
        return addressOffset() + (1 + axis) * Long.BYTES;
    }

    int sizeOffset(int axis) {
        return strideOffset(AXES) + axis * Integer.BYTES;
    }
}
