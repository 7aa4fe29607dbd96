package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.ScoreGradient;
import dev.attention4j.kernels.attention.Statistics;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Backward's work on one tile between its products, which starts as soon as the scores are there. It goes slice by slice,
 * so that few statistics are in registers at once.
 *
 * @param statistics gives the {@linkplain Statistics#folded folded} ones of the slice that starts at a column
 */
record Derivation(Products products, Shape shape, ScoreGradient tile, IntFunction<List<Statistics>> statistics) {
    /** Where a reference is too large to have been folded, subtracts it. */
    void subtractReferences(Pred needed) {
        needed.ptx().when(needed, () -> slices().forEach(first -> tile.slice(first).subtractReferences(statistics.apply(first))));
    }

    /** Turns the scores into P, and dO·Vᵀ into dS. Some of the first can be done while that product still runs. */
    void differentiate(Accumulator gradient) {
        int early = shape.knob(32) ? shape.columns() : shape.knob(128) ? shape.columns() / 4 : shape.columns() / 2;
        slices().filter(first -> first < early).forEach(first -> tile.slice(first).exponentiate(statistics.apply(first)));
        products.awaitOnlyNow(gradient);
        slices().forEach(first -> {
            ScoreGradient slice = tile.slice(first);
            List<Statistics> held = statistics.apply(first);
            if (first >= early) {
                slice.exponentiate(held);
            }
            slice.differentiate(gradient.slice(first), held);
            slice.uncap(gradient.slice(first));
        });
    }

    /** Only turns the scores into P. */
    void weigh() {
        slices().forEach(first -> {
            List<Statistics> held = statistics.apply(first);
            tile.slice(first).exponentiate(held);
            tile.slice(first).drop(held);
        });
    }

    private IntStream slices() {
        return Rounded.slices(shape.columns());
    }
}
