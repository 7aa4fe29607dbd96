package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.I64;
import dev.attention4j.kernels.ptx.Ptx;

/** A number in the block of parameters. */
public enum Scalar {
    /** The sequence at which a grid of mixed steps starts, and the one before which any grid ends. */
    FIRST_SEQUENCE,
    SEQUENCES,
    /** The least and the most queries of a sequence that a kernel for mixed steps takes. */
    FEWEST_QUERIES,
    MOST_QUERIES,
    /** The query heads that share a key head. */
    GROUP,
    /** The parts into which each tile's walk is divided. */
    SPLITS,
    /** In backward, those into which the heads of a group are divided. */
    HEAD_PARTS,
    /** The product of the two: the {@link GradientParts} of a tile. */
    PARTS,
    /** See {@link Grid}. */
    GRID_BATCH,
    GRID_HEADS,
    GRID_TILES,
    GRID_SECTION,
    GRID_SECTION_BLOCKS,
    GRID_LAST_SECTION,
    /** The tiles in a row, where a grid's tiles cover both axes of the scores. */
    COLUMN_TILES,
    SCALE,
    /** The scale times log₂e. */
    SCALE_LOG2,
    /** The unit of a shared {@link GradientRange}. */
    SHARED_UNIT,

    /** The seed after its first mixing. */
    DROPOUT_KEY,
    /** The least 24-bit hash that keeps a weight. */
    DROPOUT_THRESHOLD,
    /** The factor of a kept weight. */
    DROPOUT_BOOST,
    /** What dropout adds to each index, where the problem is a chunk of a larger one. */
    BATCH_ORIGIN,
    HEAD_ORIGIN,
    QUERY_ORIGIN,
    /** The bits of the element with which to fill a tensor. */
    FILLING;

    /** Each number is followed by the multiplier and the shift that divide by it. */
    private static final int BYTES = 16;

    static final int MULTIPLIER = 8;
    static final int SHIFT = 12;
    static final int ALL_BYTES = values().length * BYTES;

    public I32 asInt(Ptx ptx) {
        return ptx.intParameter(offset());
    }

    public F32 asFloat(Ptx ptx) {
        return asInt(ptx).asFloat();
    }

    public I64 asLong(Ptx ptx) {
        return ptx.longParameter(offset());
    }

    /** Divides a value that is not negative by this number, which is positive. */
    public I32 quotient(I32 dividend) {
        Ptx ptx = dividend.ptx();
        return dividend.timesWide(ptx.intParameter(offset() + MULTIPLIER))
                .shr(ptx.intParameter(offset() + SHIFT))
                .low();
    }

    public I32 remainder(I32 dividend) {
        return dividend.minus(quotient(dividend).times(asInt(dividend.ptx())));
    }

    @SuppressWarnings("EnumOrdinal") // Kernels and their arguments are always made by the same build.
    int offset() {
        return ordinal() * BYTES;
    }
}
