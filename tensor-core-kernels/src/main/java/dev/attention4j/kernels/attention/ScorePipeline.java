package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.I64;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Turns a tile of products into scores: scale, softcap, bias, ALiBi, and minus infinity for what is hidden. Where the
 * variant {@linkplain Variant#foldsScale folds the scale}, a score is kept in units of the scale.
 */
public final class ScorePipeline {
    public static final float LOG2_E = (float) (1 / Math.log(2));

    /** Of tanh x / x, in powers of x². */
    private static final List<Double> TANH_SERIES = List.of(
            1.0,
            -1.0 / 3,
            2.0 / 15,
            -17.0 / 315,
            62.0 / 2835,
            -1382.0 / 155925,
            21844.0 / 6081075,
            -929569.0 / 638512875,
            6404582.0 / 10854718875.0);

    private final Ptx ptx;
    private final SequenceInfo sequence;
    private final Variant variant;

    public ScorePipeline(SequenceInfo sequence) {
        this.ptx = sequence.ptx();
        this.sequence = sequence;
        this.variant = sequence.variant();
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
        scaleAndCap(scores);
        addAndHide(scores, at, partial);
    }

    void scaleAndCap(Accumulator scores) {
        if (variant.has(Feature.SOFTCAP)) {
            F32 inner = Scalar.SCALE_OVER_SOFTCAP.asFloat(ptx);
            F32 cap = Scalar.SOFTCAP.asFloat(ptx);
            scores.update((_, _, score) -> tanh(score.times(inner)).times(cap));
        } else if (!variant.foldsScale() && !variant.has(Operand.BIAS)) {
            F32 scale = Scalar.SCALE.asFloat(ptx);
            scores.update((_, _, score) -> score.times(scale));
        }
    }

    void addAndHide(Accumulator scores, Positions at, Pred partial) {
        Supplier<Positions> pinned = () -> variant.packedHeads() == 1 ? at.pinned(scores.strips()) : at;
        if (!variant.has(Feature.SCREENED_BIAS)) {
            add(scores, at);
            ptx.when(partial, () -> hide(scores, pinned.get()));
            return;
        }
        ptx.either(
                partial,
                () -> {
                    Positions here = pinned.get();
                    add(scores, here);
                    hide(scores, here);
                },
                () -> {
                    if (!variant.has(Feature.SOFTCAP)) {
                        scores.scale(Scalar.SCALE.asFloat(ptx));
                    }
                });
    }

    private void add(Accumulator scores, Positions at) {
        if (variant.has(Feature.PAIRED_BIAS) && !at.transposed()) {
            addBiasInPairs(scores, at);
        } else if (variant.has(Operand.BIAS)) {
            addBias(scores, at);
        }
        if (variant.has(Operand.ALIBI_SLOPES)) {
            addAlibi(scores, at);
        }
    }

    /** The hardware's own tanh has only 11 good bits, which a large cap would magnify. */
    private F32 tanh(F32 x) {
        F32 square = x.times(x);
        // Below the limit, so many terms of the series are more exact than the quotient of exponentials.
        int terms = variant.isSplit() ? TANH_SERIES.size() : 4;
        float limit = variant.isSplit() ? 0.6f : 0.25f;
        F32 series = ptx.of(TANH_SERIES.get(terms - 1).floatValue());
        for (double term : TANH_SERIES.subList(0, terms - 1).reversed()) {
            series = series.fma(square, (float) term);
        }
        F32 quotient = x.times(2 * LOG2_E).exp2().plus(1).reciprocal().fma(ptx.of(-2f), 1);
        return x.abs().lt(limit).select(series.times(x), quotient);
    }

    private void addBias(Accumulator scores, Positions at) {
        Element type = variant.extras().get(Operand.BIAS);
        List<Global> rows = biasRows(at);
        I32 lastKey = sequence.keyLength().minus(1);
        I64 stride = Operand.BIAS.stride(ptx, Operand.COLUMN);
        List<I64> columns = at.keys().stream()
                .map(key -> key.min(lastKey).toLong().times(stride))
                .toList();
        scores.update((r, c, score) ->
                biased(score, type.load(rows.get(at.query(r, c)).plus(columns.get(at.key(r, c))))));
    }

    private void addBiasInPairs(Accumulator scores, Positions at) {
        Element type = variant.extras().get(Operand.BIAS);
        List<Global> rows = biasRows(at).stream()
                .map(row -> row.plus(at.keys().getFirst(), type.bytes()))
                .toList();
        I32[][] pairs = new I32[scores.heldRows()][];
        scores.update((r, c, score) -> {
            if (c % 2 == 0) {
                Global pair = rows.get(r).plus(Accumulator.columnOffset(c) * type.bytes());
                pairs[r] = pair.load(2 * type.bytes(), at.keys().get(c).lt(sequence.keyLength()));
            }
            return biased(score, type.widen(pairs[r], c % 2));
        });
    }

    /** A bias of minus infinity hides a key, whatever its score. Without a softcap, the scale has waited for this. */
    private F32 biased(F32 score, F32 bias) {
        F32 term = bias.ne(Float.NEGATIVE_INFINITY).select(score, 0);
        return variant.has(Feature.SOFTCAP) ? term.plus(bias) : term.fma(Scalar.SCALE.asFloat(ptx), bias);
    }

    private List<Global> biasRows(Positions at) {
        I32 lastQuery = sequence.queryLength().minus(1);
        return at.queries().stream()
                .map(query -> Operand.BIAS.at(
                        sequence.batch(), query.head(), query.index().min(lastQuery)))
                .toList();
    }

    private void addAlibi(Accumulator scores, Positions at) {
        Element type = variant.extras().get(Operand.ALIBI_SLOPES);
        Map<I32, F32> slopeOfHead = new HashMap<>();
        List<F32> slopes = at.queries().stream()
                .map(query -> slopeOfHead.computeIfAbsent(
                        query.head(),
                        head -> type.load(Operand.ALIBI_SLOPES.at(sequence.batch(), head))
                                .negate()))
                .toList();
        // Counted from a nearby key, short distances are exact however long the sequence is.
        I32 origin = at.keys().getFirst();
        List<F32> positions = at.queries().stream()
                .map(query -> query.index()
                        .minus(origin)
                        .plus(sequence.offset())
                        .toFloat()
                        .plus(sequence.offsetRest()))
                .toList();
        List<F32> keys =
                at.keys().stream().map(key -> key.minus(origin).toFloat()).toList();
        scores.update((r, c, score) -> {
            int query = at.query(r, c);
            return positions.get(query).minus(keys.get(at.key(r, c))).abs().fma(slopes.get(query), score);
        });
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
