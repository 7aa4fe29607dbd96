package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.tile.Accumulator;

/**
 * What one split of the keys gives for one row, in float32: the softmax's reference and sum, then the output before
 * its division by that sum. A row's splits lie side by side.
 */
public final class Partials {
    public static final int OUTPUT_OFFSET = 32;

    private Partials() {}

    public static int bytes(int valueSize) {
        return OUTPUT_OFFSET + Accumulator.padded(valueSize) * Float.BYTES;
    }

    public static Global of(SequenceInfo sequence, Query query, I32 split) {
        return sequence.row(Operand.PARTIALS, query)
                .plus(split, bytes(sequence.variant().valueSize()));
    }
}
