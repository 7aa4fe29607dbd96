package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import java.util.function.Function;

/**
 * Finds the tiles of packed sequences in a {@link Grid}. A grid with a batch of 1 runs through all sequences, which then
 * lie end to end: each takes the tiles from the one with its first row on, and shifts those of the later ones by one. So
 * short sequences beside a long one leave few numbers unused.
 *
 * @param tile counted within the sequence; it may lie past the end
 */
public record Varlen(I32 batch, I32 tile) {
    /** Finds a grid's tile, of so many rows. {@code firstRow} gives the rows that lie before a sequence. */
    public static Varlen find(
            Variant variant, I32 gridBatch, I32 tile, Function<SequenceInfo, I32> firstRow, int rows) {
        Ptx ptx = tile.ptx();
        I32 batch =
                variant.has(Feature.MIXED_STEPS) ? gridBatch.plus(Scalar.FIRST_SEQUENCE.asInt(ptx)) : gridBatch.copy();
        I32 end = Scalar.GRID_BATCH.asInt(ptx).eq(1).select(Scalar.SEQUENCES.asInt(ptx), batch.plus(1));
        I32 firstTile = ptx.of(0);
        ptx.loop(() -> batch.plus(1).lt(end), () -> {
            I32 middle = batch.plus(end).div(2);
            I32 first =
                    firstRow.apply(SequenceInfo.load(variant, middle)).div(rows).plus(middle);
            Pred reached = tile.ge(first);
            firstTile.set(reached.select(first, firstTile));
            batch.set(reached.select(middle, batch));
            end.set(reached.select(end, middle));
        });
        return new Varlen(batch, tile.minus(firstTile));
    }

    /** A tile of queries in a kernel whose grids run end to end only in mixed steps. */
    public static Varlen ofQueries(Variant variant, I32 gridBatch, I32 tile, int rows) {
        return variant.has(Feature.MIXED_STEPS)
                ? find(
                        variant,
                        gridBatch,
                        tile,
                        sequence -> sequence.queryStart().times(variant.packedHeads()),
                        rows)
                : new Varlen(gridBatch, tile);
    }

    /** Narrows a condition to the sequences that this launch takes. A mixed step has another for the others. */
    public static Pred ifTaken(SequenceInfo sequence, Pred condition) {
        if (!sequence.variant().has(Feature.MIXED_STEPS)) {
            return condition;
        }
        Ptx ptx = sequence.ptx();
        return condition
                .and(sequence.queryLength().ge(Scalar.FEWEST_QUERIES.asInt(ptx)))
                .and(Scalar.MOST_QUERIES.asInt(ptx).ge(sequence.queryLength()));
    }
}
