package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.RowStatistics;
import dev.attention4j.kernels.attention.ScoreGradient;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.TableAccumulator;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.ObjIntConsumer;

/**
 * Backward's work on one tile between its products. It goes slice by slice, so that few statistics are in registers at
 * once, and asks for the first ones before each wait, since shared memory is slow to answer while products run.
 */
final class Derivation {
    private final WgmmaProducts products;
    private final int columns;
    private final IntFunction<List<RowStatistics>> statistics;
    private final int ahead;
    private final ScoreGradient tile;

    /** The columns whose scores have become weights. */
    private final int exponentiated;

    /**
     * What is known of a tile's queries.
     *
     * @param ofSlice gives the {@linkplain RowStatistics#folded folded} statistics of the slice that starts at a column
     * @param hasReferences whether some reference was too large to be folded; the same in all lanes
     */
    record Rows(SequenceInfo sequence, IntFunction<List<RowStatistics>> ofSlice, Pred hasReferences) {}

    /** Waits for the scores, and turns half of them into weights while dO·Vᵀ may still be running. */
    Derivation(Worker worker, Accumulator scores, Rows rows, Positions at) {
        this.products = worker.products;
        // The columns fetched ahead take registers that options need.
        this.ahead = worker.variant.hasCostlyScores() || worker.variant.has(Feature.MASK) ? 0 : 2 * Fragment.SIZE;
        this.columns = scores.columns();
        this.statistics = rows.ofSlice;
        this.exponentiated = columns / (2 * Fragment.SIZE) * Fragment.SIZE;
        IntFunction<List<RowStatistics>> early = fetchAhead();
        ScorePipeline pipeline = worker.pipeline(rows.sequence);
        products.awaitOnlyNow(scores);
        this.tile = new ScoreGradient(pipeline, scores, at, worker.step.isPartial());
        rows.hasReferences
                .ptx()
                .when(
                        rows.hasReferences,
                        () -> Rounded.slices(columns)
                                .forEach(first -> tile.slice(first).subtractReferences(statistics.apply(first))));
        Rounded.slices(exponentiated).forEach(first -> tile.slice(first).exponentiate(early.apply(first)));
    }

    /** Leaves P in the scores, and turns dO·Vᵀ into the gradient of the scaled products. */
    void differentiate(Accumulator gradient) {
        differentiate(gradient, (slice, first) -> slice.toProducts(gradient.slice(first)));
    }

    /** The same, where the tables need the whole tile of dS on the way. */
    void differentiate(Accumulator gradient, TableAccumulator tables) {
        differentiate(gradient, (_, _) -> {});
        tables.add(gradient, tile.derivatives());
        tile.toProducts(gradient);
    }

    /** Only leaves P in the scores. */
    void toWeights() {
        Rounded.slices(columns).forEach(first -> {
            List<RowStatistics> held = statistics.apply(first);
            weights(first, held).drop(held);
        });
    }

    private void differentiate(Accumulator gradient, ObjIntConsumer<ScoreGradient> afterSlice) {
        IntFunction<List<RowStatistics>> early = fetchAhead();
        products.awaitOnlyNow(gradient);
        Rounded.slices(columns).forEach(first -> {
            List<RowStatistics> held = early.apply(first);
            ScoreGradient slice = weights(first, held);
            slice.differentiate(gradient.slice(first), held);
            afterSlice.accept(slice, first);
        });
    }

    private ScoreGradient weights(int first, List<RowStatistics> held) {
        if (first >= exponentiated) {
            tile.slice(first).exponentiate(held);
        }
        return tile.slice(first);
    }

    private IntFunction<List<RowStatistics>> fetchAhead() {
        List<List<RowStatistics>> fetched =
                Rounded.slices(Math.min(ahead, columns)).mapToObj(statistics).toList();
        return first -> first < ahead ? fetched.get(first / Fragment.SIZE) : statistics.apply(first);
    }
}
