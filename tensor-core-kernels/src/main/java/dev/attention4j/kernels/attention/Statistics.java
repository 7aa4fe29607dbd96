package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import java.util.Optional;
import java.util.function.IntFunction;

/**
 * What backward knows of a row. A score's weight is {@code 2^((score - reference) · toLog2 + logFactor)}: the two stay
 * apart, since their sum loses the factor where the reference is huge. Forward writes them; the rest is added before
 * backward.
 *
 * @param delta the dot product of the row's out and dout
 */
public record Statistics(F32 reference, F32 logFactor, F32 delta, Optional<Dropout.RowKey> rowKey) {
    public static final int DELTA_OFFSET = 8;
    public static final int ROW_KEY_OFFSET = 16;

    /** A row's statistics are one or two chunks of this size. */
    public static final int CHUNK_BYTES = 16;

    public static int bytes(Variant variant) {
        return variant.has(Feature.DROPOUT) ? 2 * CHUNK_BYTES : CHUNK_BYTES;
    }

    /** Reads one row's statistics, given a way to load the chunk at a byte offset. */
    public static Statistics read(Variant variant, IntFunction<I32[]> chunk) {
        I32[] words = chunk.apply(0);
        Optional<I32[]> key = variant.has(Feature.DROPOUT) ? Optional.of(chunk.apply(ROW_KEY_OFFSET)) : Optional.empty();
        return new Statistics(
                words[0].asFloat(),
                words[1].asFloat(),
                words[2].asFloat(),
                key.map(pair -> new Dropout.RowKey(pair[0], pair[1])));
    }

    /** Loads a query's statistics from device memory, or zeros past the end of the sequence. */
    public static Statistics load(Sequence sequence, Query query) {
        var row = sequence.row(Operand.STATISTICS, query);
        var exists = query.index().lt(sequence.queryLength());
        return read(sequence.variant(), offset -> row.plus(offset).load(CHUNK_BYTES, exists));
    }
}
