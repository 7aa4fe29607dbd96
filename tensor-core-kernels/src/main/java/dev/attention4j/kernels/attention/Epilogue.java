package dev.attention4j.kernels.attention;

import static dev.attention4j.kernels.attention.ScorePipeline.LOG2_E;

import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.Arrays;
import java.util.List;

/** The end of forward: the sink joins each row's sum, the output is divided by it, and lse and statistics are saved. */
public record Epilogue(SequenceInfo sequence) {
    /** Finishes the rows that this thread holds. Storing the output is left to the caller. */
    public void normalize(List<Query> queries, RowTotals softmax, Accumulator output) {
        F32[] factors = new F32[queries.size()];
        Arrays.setAll(
                factors,
                r -> softmax.corrected(
                        r, finishRow(queries.get(r), softmax.reference(r), softmax.sum(r), leadsRow(queries.get(r)))));
        output.update((r, _, value) -> value.times(factors[r]));
    }

    /** Saves the rows of one split as {@link Partials}, to be merged by another kernel. */
    public void savePartials(List<Query> queries, I32 split, RowTotals softmax, Accumulator output, I32 firstColumn) {
        for (int r = 0; r < queries.size(); r++) {
            Query query = queries.get(r);
            Global partial = Partials.of(sequence, query, split);
            partial.store(8, leadsRow(query), softmax.reference(r), softmax.sum(r));
            Global first = partial.plus(Accumulator.firstColumn(sequence.ptx()), Float.BYTES)
                    .plus(firstColumn, Float.BYTES)
                    .plus(Partials.OUTPUT_OFFSET);
            Pred exists = query.index().lt(sequence.queryLength());
            F32 factor = softmax.corrected(r, sequence.ptx().of(1f));
            for (int c = 0; c < output.heldColumns(); c += 2) {
                first.plus(Accumulator.columnOffset(c) * Float.BYTES)
                        .store(
                                8,
                                exists,
                                output.get(r, c).times(factor),
                                output.get(r, c + 1).times(factor));
            }
        }
    }

    /** Saves a row's lse and statistics where {@code saves} holds, and returns the factor of its output. */
    public F32 finishRow(Query query, F32 reference, F32 sum, Pred saves) {
        Ptx ptx = sequence.ptx();
        Variant variant = sequence.variant();
        F32 top = new ScorePipeline(sequence).natural(reference);
        F32 total = sum;
        F32 logShare = ptx.of(0f);
        F32 share = ptx.of(1f);
        if (variant.has(Operand.SINKS)) {
            F32 sink = variant.extras().get(Operand.SINKS).load(Operand.SINKS.ofHead(query.head()));
            F32 higher = OnlineSoftmax.finite(top.max(sink));
            logShare = top.minus(higher).times(LOG2_E);
            share = logShare.exp2();
            F32 below = sink.ne(Float.POSITIVE_INFINITY).select(sink.minus(higher), 0);
            total = sum.fma(share, below.times(LOG2_E).exp2());
            top = higher;
        }
        Pred seen = total.ne(0);
        F32 logTotal = total.log2();
        sequence.row(Operand.LSE, query).store(4, saves, logTotal.fma(ptx.of(1 / LOG2_E), top));
        if (variant.has(Feature.SAVING)) {
            sequence.row(Operand.STATISTICS, query)
                    .store(8, saves, OnlineSoftmax.finite(reference), seen.select(logShare.minus(logTotal), 0));
        }
        F32 factor = seen.select(share.times(total.reciprocal()), 0);
        return variant.has(Feature.DROPOUT) ? factor.times(Scalar.DROPOUT_BOOST.asFloat(ptx)) : factor;
    }

    private Pred leadsRow(Query query) {
        return sequence.ptx()
                .lane()
                .and(Accumulator.QUAD)
                .eq(0)
                .and(query.index().lt(sequence.queryLength()));
    }
}
