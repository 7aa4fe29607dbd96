package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.I64;
import dev.attention4j.kernels.ptx.Ptx;

/** A number in the block of parameters. */
public enum Scalar {
    /** The number of sequences. */
    BATCH,
    /** The query heads that share a key head. */
    GROUP,
    /** The parts into which forward divides each tile's keys. */
    SPLITS,
    /** See {@link Grid}. */
    GRID_HEADS,
    GRID_TILES,
    GRID_SECTION,
    SCALE,
    /** The scale times log₂e. */
    SCALE_LOG2,
    SOFTCAP,
    SCALE_OVER_SOFTCAP,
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

    static final int ALL_BYTES = values().length * Long.BYTES;

    public I32 asInt(Ptx ptx) {
        return ptx.intParameter(offset());
    }

    public F32 asFloat(Ptx ptx) {
        return asInt(ptx).asFloat();
    }

    public I64 asLong(Ptx ptx) {
        return ptx.longParameter(offset());
    }

    int offset() {
        return ordinal() * Long.BYTES;
    }
}
