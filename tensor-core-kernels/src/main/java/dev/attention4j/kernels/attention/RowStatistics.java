package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * What backward knows of a row. A score's weight is {@code 2^((score - reference) · toLog2 + logFactor)}: the two stay
 * apart, since their sum loses the factor where the reference is huge. Forward writes them; the rest is added before
 * backward.
 *
 * @param delta the dot product of the row's out and dout, less its dlse
 */
public record RowStatistics(F32 reference, F32 logFactor, F32 delta, Optional<DropoutMask.RowKey> rowKey) {
    public static final int DELTA_OFFSET = 8;
    public static final int ROW_KEY_OFFSET = 16;

    /** A row's statistics are one or two chunks of this size. */
    public static final int CHUNK_BYTES = 16;

    public static int bytes(Variant variant) {
        return variant.has(Feature.DROPOUT) ? 2 * CHUNK_BYTES : CHUNK_BYTES;
    }

    /** The same weights with the reference moved into the factor, and so zero, unless it is too large for that. */
    public RowStatistics folded(ScorePipeline pipeline) {
        F32 shift = reference.times(pipeline.toLog2());
        Pred large = OnlineSoftmax.isLarge(shift);
        return new RowStatistics(
                large.select(reference, 0), large.select(logFactor, logFactor.minus(shift)), delta, rowKey);
    }

    /** Whether folding has left a reference in any of these. */
    public static Pred anyReference(List<RowStatistics> folded) {
        return folded.stream().map(row -> row.reference.ne(0)).reduce(Pred::or).orElseThrow();
    }

    /** Reads one row's statistics, given a way to load the chunk at a byte offset. */
    public static RowStatistics read(Variant variant, IntFunction<I32[]> chunk) {
        I32[] words = chunk.apply(0);
        Optional<I32[]> key =
                variant.has(Feature.DROPOUT) ? Optional.of(chunk.apply(ROW_KEY_OFFSET)) : Optional.empty();
        return new RowStatistics(
                words[0].asFloat(),
                words[1].asFloat(),
                words[2].asFloat(),
                key.map(pair -> new DropoutMask.RowKey(pair[0], pair[1])));
    }

    /** Some of a block's threads, in whole warps, start to copy a tile's statistics to shared memory. */
    public static void copy(QueryTile tile, Shared target, I32 thread, int threads) {
        SequenceInfo sequence = tile.sequence();
        int chunks = bytes(sequence.variant()) / CHUNK_BYTES;
        for (int first = 0; first < tile.size() * chunks; first += threads) {
            I32 chunk = thread.plus(first);
            I32 row = chunk.div(chunks);
            Global source = sequence.row(Operand.STATISTICS, tile.query(row)).plus(chunk.rem(chunks), CHUNK_BYTES);
            target.plus(chunk.times(CHUNK_BYTES))
                    .copyIf(row.lt(tile.size()), source, CHUNK_BYTES, row.lt(tile.remaining()));
        }
    }

    /** Reads from such a copy the statistics of the columns that this thread holds of a transposed tile. */
    public static List<RowStatistics> ofColumns(Variant variant, Shared copy, int queries) {
        Shared first = copy.plus(Accumulator.firstColumn(copy.base().ptx()).times(bytes(variant)));
        return IntStream.range(0, queries / 4)
                .mapToObj(c -> first.plus(Accumulator.columnOffset(c) * bytes(variant)))
                .map(row -> read(variant, offset -> row.plus(offset).load(CHUNK_BYTES)))
                .toList();
    }

    /** Loads a query's statistics from device memory, or zeros past the end of the sequence. */
    public static RowStatistics load(SequenceInfo sequence, Query query) {
        var row = sequence.row(Operand.STATISTICS, query);
        var exists = query.index().lt(sequence.queryLength());
        return read(sequence.variant(), offset -> row.plus(offset).load(CHUNK_BYTES, exists));
    }
}
