package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.ScoreCode.Quantity;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.Optional;

/**
 * The derivatives of a tile's {@link ScoreCode}, if there is any. That by the score shares most of its work with the score,
 * and so is kept from then on if it depends on it. All others are computed when they are needed, from a copy of the
 * products, which the assembler drops if nothing reads it.
 */
public final class Derivatives {
    private final Optional<ScoreCode> code;
    private final Optional<Accumulator> kept;
    private final Optional<Pairs> pairs;

    Derivatives(SequenceInfo sequence, Accumulator products, Positions at) {
        code = sequence.variant().code();
        kept = code.flatMap(ScoreCode::byScore)
                .filter(slope -> slope.dependence().score())
                .map(_ -> new Accumulator(products.strips(), products.columns()));
        pairs = code.map(_ ->
                new Pairs(sequence, products.map((_, _, product) -> product), at, () -> BiasTile.of(sequence, at)));
    }

    /** Turns the gradient of the scores into that of the bias. */
    public void byBias(Accumulator gradient) {
        code.flatMap(ScoreCode::byBias)
                .ifPresent(slope -> gradient.update((r, c, value) -> chained(value, slope, pairs().at(r, c))));
    }

    /** Sees a pair while its score is computed. */
    void note(Pair pair) {
        Pair.Cell cell = pair.cell().orElseThrow();
        kept.ifPresent(slopes -> slopes.get(cell.r(), cell.c())
                .set(code.flatMap(ScoreCode::byScore).orElseThrow().at(pair)));
    }

    /** Multiplies the gradient of the tile's columns from {@code first} on. */
    void byScore(Accumulator gradient, int first) {
        int skipped = first / 4;
        code.flatMap(ScoreCode::byScore)
                .ifPresent(slope -> gradient.update((r, c, value) -> kept.isPresent()
                        ? product(value, kept.get().get(r, skipped + c), slope.finite())
                        : chained(value, slope, pairs().at(r, skipped + c))));
    }

    Pairs pairs() {
        return pairs.orElseThrow();
    }

    static F32 chained(F32 gradient, Quantity<F32> slope, Pair pair) {
        return product(gradient, slope.at(pair), slope.finite());
    }

    /** A hidden pair's gradient is zero, and stays so whatever its slope. */
    private static F32 product(F32 gradient, F32 slope, boolean finite) {
        return finite ? gradient.times(slope) : gradient.ne(0).select(gradient.times(slope), 0);
    }
}
