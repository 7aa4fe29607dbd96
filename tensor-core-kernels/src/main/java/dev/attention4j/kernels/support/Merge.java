package dev.attention4j.kernels.support;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Epilogue;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.OnlineSoftmax;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Partials;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.Residual;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/**
 * Merges the splits of forward. A block owns one query of one head, and the {@link Grid} has a tile for each query.
 * Each warp takes 16 columns: a lane takes four of them, in every eighth split.
 *
 * @param startsEarly whether its launch overlaps forward, as it can from sm_90 on
 */
public record Merge(Variant variant, boolean startsEarly) implements KernelRecipe {
    private static final int WARP_COLUMNS = 16;
    private static final int LANE_COLUMNS = 4;
    private static final int SIDE_BY_SIDE = 8;
    private static final int SPLIT_LANES = 0b11100;

    /** The splits that a lane loads at once; the kernel's time is all latency. */
    private static final int IN_FLIGHT = 8;

    /** Sums that are weighted relative to a reference: those of the columns, then that of the weights. */
    private record Part(F32 reference, List<F32> sums) {}

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_merge", Accumulator.padded(variant.valueSize()) / WARP_COLUMNS);
        Grid.Place place = Grid.place(ptx.block());
        var sequence = SequenceInfo.load(variant, place.batch());
        var query = new Query(place.head(), place.tile());
        ptx.exitIf(query.index().ge(sequence.queryLength()));
        if (startsEarly) {
            ptx.awaitPreviousKernel();
        }

        I32 column =
                ptx.warp().times(WARP_COLUMNS).plus(ptx.lane().rem(LANE_COLUMNS).times(LANE_COLUMNS));
        Part total = mergeSplits(sequence, query, column);
        F32 factor = new Epilogue(sequence)
                .finishRow(
                        query,
                        total.reference,
                        total.sums.getLast(),
                        ptx.thread().eq(0));

        for (int n = 0; n < LANE_COLUMNS; n++) {
            Pred stores = ptx.lane().lt(LANE_COLUMNS).and(column.lt(variant.valueSize() - n));
            F32 value = total.sums.get(n).times(factor);
            variant.type().store(sequence.element(Operand.OUT, query, column.plus(n)), stores, value);
            if (variant.has(Feature.SAVING)) {
                sequence.element(Operand.RESIDUAL, query, column.plus(n))
                        .store(2, stores, Residual.of(value, value, variant.type()));
            }
        }
        return ptx.finish(Arguments.BYTES, 0, 1);
    }

    private static Part mergeSplits(SequenceInfo sequence, Query query, I32 column) {
        Ptx ptx = sequence.ptx();
        F32 toLog2 = new ScorePipeline(sequence).toLog2();
        List<F32> sums =
                Stream.generate(() -> ptx.of(0f)).limit(LANE_COLUMNS + 1).toList();
        var total = new Part(ptx.of(Float.NEGATIVE_INFINITY), sums);
        ptx.loop(ptx.of(0), Scalar.SPLITS.asInt(ptx), SIDE_BY_SIDE * IN_FLIGHT, first -> {
            List<Part> parts = new ArrayList<>(List.of(total));
            for (int n = 0; n < IN_FLIGHT; n++) {
                parts.add(load(
                        sequence,
                        query,
                        first.plus(ptx.lane().div(LANE_COLUMNS)).plus(n * SIDE_BY_SIDE),
                        column));
            }
            F32 top = acrossSplits(
                    parts.stream().map(Part::reference).reduce(F32::max).orElseThrow(), F32::max);
            List<F32> weights = parts.stream()
                    .map(part -> part.reference
                            .minus(OnlineSoftmax.finite(top))
                            .times(toLog2)
                            .exp2())
                    .toList();
            for (int n = 0; n <= LANE_COLUMNS; n++) {
                F32 sum = ptx.of(0f);
                for (int part = 0; part < parts.size(); part++) {
                    sum = parts.get(part).sums.get(n).fma(weights.get(part), sum);
                }
                total.sums.get(n).set(sum);
            }
            total.reference.set(top);
        });
        return new Part(
                total.reference,
                total.sums.stream().map(sum -> acrossSplits(sum, F32::plus)).toList());
    }

    private static Part load(SequenceInfo sequence, Query query, I32 split, I32 column) {
        Pred exists = split.lt(Scalar.SPLITS.asInt(sequence.ptx()));
        Global partial = Partials.of(sequence, query, split);
        I32[] softmax = partial.load(2 * Float.BYTES, exists);
        I32[] output =
                partial.plus(column, Float.BYTES).plus(Partials.OUTPUT_OFFSET).load(16, exists);
        List<F32> sums = Stream.concat(Stream.of(output), Stream.of(softmax[1]))
                .map(I32::asFloat)
                .toList();
        return new Part(exists.select(softmax[0].asFloat(), Float.NEGATIVE_INFINITY), sums);
    }

    private static F32 acrossSplits(F32 value, BinaryOperator<F32> combine) {
        return value.acrossLanes(SPLIT_LANES, combine);
    }
}
