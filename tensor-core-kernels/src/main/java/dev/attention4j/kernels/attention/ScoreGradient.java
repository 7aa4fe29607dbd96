package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.List;

/** Backward's work on one tile between its matrix products: from Q·Kᵀ and dO·Vᵀ to the weights P and to dS. */
public final class ScoreGradient {
    private final Ptx ptx;
    private final ScorePipeline pipeline;
    private final Accumulator scores;
    private final Positions at;
    private final Derivatives derivatives;

    /** The first of the tile's columns that this has. */
    private final int first;

    /** Turns a tile of products into scores, as forward did. */
    public ScoreGradient(ScorePipeline pipeline, Accumulator products, Positions at, Pred partial) {
        this.ptx = pipeline.sequence().ptx();
        this.pipeline = pipeline;
        this.scores = products;
        this.at = at;
        this.first = 0;
        this.derivatives = new Derivatives(pipeline.sequence(), products, at);
        pipeline.apply(scores, at, partial, derivatives::note);
    }

    private ScoreGradient(ScoreGradient whole, int first) {
        this.ptx = whole.ptx;
        this.pipeline = whole.pipeline;
        this.scores = whole.scores.slice(first);
        this.at = whole.at.slice(first);
        this.first = first;
        this.derivatives = whole.derivatives;
    }

    /** The 16 columns from {@code first} on. Working slice by slice keeps few statistics in registers at once. */
    public ScoreGradient slice(int first) {
        return new ScoreGradient(this, first);
    }

    /** Turns the scores into the weights before dropout, given the statistics of each query held. */
    public void toWeights(List<RowStatistics> statistics) {
        subtractReferences(statistics);
        exponentiate(statistics);
    }

    /** The first half of {@link #toWeights}, which {@linkplain RowStatistics#folded folded} statistics seldom need. */
    public void subtractReferences(List<RowStatistics> statistics) {
        scores.update(
                (r, c, score) -> score.minus(statistics.get(at.query(r, c)).reference()));
    }

    /** The second half. */
    public void exponentiate(List<RowStatistics> statistics) {
        F32 toLog2 = pipeline.toLog2();
        scores.update((r, c, score) ->
                score.fma(toLog2, statistics.get(at.query(r, c)).logFactor()).exp2());
    }

    /** After {@link #toWeights}, turns dO·Vᵀ into the gradient of the scores, and zeroes the dropped weights. */
    public void differentiate(Accumulator gradient, List<RowStatistics> statistics) {
        DropoutMask dropout = dropout(statistics);
        gradient.update((r, c, product) -> {
            F32 delta = statistics.get(at.query(r, c)).delta();
            F32 weight = scores.get(r, c);
            if (dropout.rowKeys().isEmpty()) {
                return product.minus(delta).times(weight);
            }
            Pred kept = dropout.keeps(at, r, c);
            F32 result = kept.select(product, 0)
                    .fma(Scalar.DROPOUT_BOOST.asFloat(ptx), delta.negate())
                    .times(weight);
            weight.set(kept.select(weight, 0));
            return result;
        });
    }

    /** In place of {@link #differentiate}, only zeroes the dropped weights. */
    public void drop(List<RowStatistics> statistics) {
        dropout(statistics).apply(scores, at);
    }

    /** Turns the gradient of the scores into that of the scaled products. The scale is left to the end of the kernel. */
    public void toProducts(Accumulator gradient) {
        derivatives.byScore(gradient, first);
    }

    /** Those of the whole tile. */
    public Derivatives derivatives() {
        return derivatives;
    }

    private static DropoutMask dropout(List<RowStatistics> statistics) {
        return new DropoutMask(
                statistics.stream().flatMap(row -> row.rowKey().stream()).toList());
    }
}
