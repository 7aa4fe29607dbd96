package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Turns a tile of products into scores: the scale and a bias, or else the variant's {@link ScoreCode}, and then minus
 * infinity for what is hidden. Where the
 * variant {@linkplain Variant#foldsScale folds the scale}, a score is kept in units of the scale.
 */
public final class ScorePipeline {
    public static final float LOG2_E = (float) (1 / Math.log(2));

    private final Ptx ptx;
    private final SequenceInfo sequence;
    private final Variant variant;
    private final Optional<BiasTile> heldBias;

    public ScorePipeline(SequenceInfo sequence) {
        this(sequence, Optional.empty());
    }

    /** @param heldBias that of the one tile which it will get, if that need not be loaded */
    public ScorePipeline(SequenceInfo sequence, Optional<BiasTile> heldBias) {
        this.heldBias = heldBias;
        this.ptx = sequence.ptx();
        this.sequence = sequence;
        this.variant = sequence.variant();
    }

    SequenceInfo sequence() {
        return sequence;
    }

    /** The positive factor that turns a difference of scores into a power of two. */
    public F32 toLog2() {
        return variant.foldsScale() ? Scalar.SCALE_LOG2.asFloat(ptx) : ptx.of(LOG2_E);
    }

    /** A score's true value. */
    public F32 natural(F32 score) {
        return variant.foldsScale() ? score.times(Scalar.SCALE.asFloat(ptx)) : score;
    }

    /** The reverse of {@link #natural}. */
    public F32 kept(F32 value) {
        return variant.foldsScale() ? value.times(Scalar.SCALE.asFloat(ptx).reciprocal()) : value;
    }

    /** All steps. {@code partial} says whether anything may be hidden, and is the same in all lanes. */
    public void apply(Accumulator scores, Positions at, Pred partial) {
        apply(scores, at, partial, _ -> {});
    }

    /** @param beside sees each pair of a {@link ScoreCode} while it still has its product */
    void apply(Accumulator scores, Positions at, Pred partial, Consumer<Pair> beside) {
        Supplier<Positions> pinned = () -> variant.packedHeads() == 1 ? at.pinned(scores.strips()) : at;
        if (!variant.has(Feature.SCREENED_BIAS)) {
            score(scores, at, variant.has(Operand.BIAS), beside);
            ptx.when(partial, () -> hide(scores, pinned.get()));
            return;
        }
        ptx.either(
                partial,
                () -> {
                    Positions here = pinned.get();
                    score(scores, here, true, beside);
                    hide(scores, here);
                },
                () -> score(scores, at, false, beside));
    }

    /** @param biased whether there is a bias that may not be zero. One of minus infinity hides a key, whatever its score. */
    private void score(Accumulator scores, Positions at, boolean biased, Consumer<Pair> beside) {
        BiasTile bias = biased ? heldBias.orElseGet(() -> BiasTile.of(sequence, at)) : (_, _) -> ptx.of(0f);
        if (variant.code().isPresent()) {
            var pairs = new Pairs(sequence, scores, at, () -> bias);
            scores.update((r, c, _) -> {
                F32 score = variant.code().orElseThrow().value().at(pairs.at(r, c));
                beside.accept(pairs.at(r, c));
                return biased
                        ? bias.at(r, c).ne(Float.NEGATIVE_INFINITY).select(score, Float.NEGATIVE_INFINITY)
                        : score;
            });
        } else if (biased) {
            scores.update((r, c, product) -> {
                F32 term = bias.at(r, c);
                return term.ne(Float.NEGATIVE_INFINITY).select(product, 0).fma(Scalar.SCALE.asFloat(ptx), term);
            });
        } else if (!variant.foldsScale()) {
            scores.scale(Scalar.SCALE.asFloat(ptx));
        }
    }

    private void hide(Accumulator scores, Positions at) {
        I32[][] visible = new I32[scores.heldRows()][Math.ceilDiv(scores.columns(), Integer.SIZE)];
        for (int strip = 0; strip < scores.strips().count(); strip++) {
            var byMask = new StripBits(sequence, at, strip, scores.columns());
            for (int start = 0; start < scores.columns(); start += Integer.SIZE) {
                List<I32> allowed = variant.has(Feature.MASK) ? byMask.from(start) : List.of(ptx.of(-1), ptx.of(-1));
                for (int half = 0; half < 2; half++) {
                    int r = 2 * strip + half;
                    visible[r][start / Integer.SIZE] =
                            inBand(at, r, start).and(allowed.get(half)).shr(Accumulator.firstColumn(ptx));
                }
            }
        }
        scores.update((r, c, score) -> {
            int column = Accumulator.columnOffset(c);
            I32 bit = visible[r][column / Integer.SIZE].and(1 << (column % Integer.SIZE));
            return bit.ne(0).select(score, Float.NEGATIVE_INFINITY);
        });
    }

    private I32 inBand(Positions at, int r, int start) {
        BandMask band = at.transposed() ? sequence.band().transposed() : sequence.band();
        I32 bits = band.bits(at.row(r), at.start().plus(start));
        // A query past the end is merely never stored, but a key past the end would reach dQ.
        return at.transposed() ? at.row(r).lt(band.rows()).select(bits, 0) : bits;
    }
}
