package dev.attention4j.kernels.support;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.OnlineSoftmax;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.RowStatistics;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/** A sink's gradient: minus its weight times delta, over all rows in a fixed order. Block n owns head n. */
public record SinkGradient(Variant variant) implements KernelRecipe {
    @Override
    public int sharedBytes() {
        return Ptx.WARP * Float.BYTES;
    }

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_dsinks", Ptx.WARP);
        I32 head = ptx.block();
        Element type = variant.extras().get(Operand.SINKS);
        F32 sink = type.load(Operand.SINKS.ofHead(head));
        Pred finite = sink.ne(Float.POSITIVE_INFINITY);
        Operand totals = variant.has(Feature.TOTAL) ? Operand.TOTAL_LSE : Operand.LSE;
        F32 sum = ptx.of(0f);
        ptx.loop(ptx.of(0), Scalar.SEQUENCES.asInt(ptx), 1, batch -> {
            var sequence = SequenceInfo.load(variant, batch);
            ptx.loop(ptx.warp().times(Ptx.WARP), sequence.queryLength(), ptx.threads(), first -> {
                var query = new Query(head, first.plus(ptx.lane()));
                Pred exists = query.index().lt(sequence.queryLength());
                F32 lse = Element.FLOAT.load(sequence.row(totals, query), exists);
                F32 weight = sink.minus(OnlineSoftmax.finite(lse))
                        .times(ScorePipeline.LOG2_E)
                        .exp2();
                sum.set(sum.minus(exists.and(finite)
                        .select(weight, 0)
                        .times(RowStatistics.load(sequence, query).delta())));
            });
        });

        F32 ofWarp = sum.acrossLanes(Ptx.WARP - 1, F32::plus);
        ptx.sharedMemory().plus(ptx.warp().times(Float.BYTES)).store(Float.BYTES, ofWarp);
        ptx.barrier();
        F32 term = ptx.sharedMemory()
                .plus(ptx.lane().times(Float.BYTES))
                .load(Float.BYTES)[0]
                .asFloat();
        type.store(Operand.DSINKS.ofHead(head), ptx.thread().eq(0), term.acrossLanes(Ptx.WARP - 1, F32::plus));
        return ptx.finish(Arguments.BYTES, sharedBytes(), 1);
    }
}
