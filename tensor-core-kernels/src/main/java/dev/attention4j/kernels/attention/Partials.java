package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.tile.Accumulator;

/**
 * What one split of the keys gives for one row, in float32: the softmax's reference and sum, then the output before
 * its division by that sum. A row's splits lie side by side. In mixed steps the rows may be counted by sequence, like
 * those of a dense batch, so that a long sequence which is not split takes no room.
 */
public final class Partials {
    public static final int OUTPUT_OFFSET = 32;

    private Partials() {}

    public static int bytes(int valueSize) {
        return OUTPUT_OFFSET + Accumulator.padded(valueSize) * Float.BYTES;
    }

    public static Global of(SequenceInfo sequence, Query query, I32 split) {
        I32 start = sequence.queryStart();
        if (sequence.variant().has(Feature.MIXED_STEPS)) {
            start = Operand.PARTIALS.size(sequence.ptx(), 0).eq(1).select(start, 0);
        }
        return Operand.PARTIALS
                .at(sequence.batch(), query.head(), start.plus(query.index()))
                .plus(split, bytes(sequence.variant().valueSize()));
    }
}
