package dev.attention4j.kernels.support;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Epilogue;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.KeySegments;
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
import dev.attention4j.kernels.attention.Varlen;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Merges the splits of forward. A block owns one query of one head, and the {@link Grid} has a tile for each query.
 * A lane takes four columns at a time.
 *
 * @param manySplits whether eight lanes share the splits of their columns, as the few rows of decoding need
 */
public record Merge(Variant variant, boolean manySplits) implements KernelRecipe {

    private static final int LANE_COLUMNS = 4;
    private static final int MOST_WARPS = 16;

    /** Sums that are weighted relative to a reference: those of the columns, then that of the weights. */
    private record Part(F32 reference, List<F32> sums) {}

    @Override
    public Kernel build() {
        var ptx = new Ptx(
                "attention_merge",
                Math.min(MOST_WARPS, Math.ceilDiv(variant.valueSize(), warpColumns())),
                variant.baseline());
        Grid.Place place = Grid.place(ptx.block());
        Varlen found = Varlen.ofQueries(variant, place.batch(), place.tile(), 1);
        var sequence = SequenceInfo.load(variant, found.batch());
        var query = new Query(place.head(), found.tile());
        ptx.exitIf(Varlen.ifTaken(sequence, query.index().lt(sequence.queryLength()))
                .not());
        if (variant.has(Feature.CHAINED)) {
            ptx.joinChain();
        }

        ptx.loop(
                ptx.warp().times(warpColumns()),
                ptx.of(variant.valueSize()),
                ptx.warps() * warpColumns(),
                first -> merge(sequence, query, first));
        return ptx.finish(Arguments.BYTES, 0, 1);
    }

    private void merge(SequenceInfo sequence, Query query, I32 first) {
        Ptx ptx = sequence.ptx();
        I32 column = first.plus(ptx.lane().rem(columnLanes()).times(LANE_COLUMNS));
        Part total = mergeSplits(sequence, query, column);
        F32 factor = new Epilogue(sequence)
                .finishRow(
                        query,
                        total.reference,
                        total.sums.getLast(),
                        ptx.thread().eq(0));

        for (int n = 0; n < LANE_COLUMNS; n++) {
            Pred stores = ptx.lane().lt(columnLanes()).and(column.lt(variant.valueSize() - n));
            F32 value = total.sums.get(n).times(factor);
            variant.type().store(sequence.element(Operand.OUT, query, column.plus(n)), stores, value);
            if (variant.savesResidual()) {
                sequence.element(Operand.RESIDUAL, query, column.plus(n))
                        .store(2, stores, Residual.of(value, value, variant.type()));
            }
        }
    }

    private Part mergeSplits(SequenceInfo sequence, Query query, I32 column) {
        Ptx ptx = sequence.ptx();
        F32 toLog2 = new ScorePipeline(sequence).toLog2();
        List<F32> sums =
                Stream.generate(() -> ptx.of(0f)).limit(LANE_COLUMNS + 1).toList();
        var total = new Part(ptx.of(Float.NEGATIVE_INFINITY), sums);
        ptx.loop(ptx.of(0), Scalar.SPLITS.asInt(ptx), sideBySide() * inFlight(), first -> {
            List<Part> parts = new ArrayList<>(List.of(total));
            for (int n = 0; n < inFlight(); n++) {
                parts.add(load(
                        sequence,
                        query,
                        first.plus(ptx.lane().div(columnLanes())).plus(n * sideBySide()),
                        column));
            }
            Part merged = isInOrder()
                    ? parts.stream()
                            .reduce((earlier, later) -> folded(earlier, later, toLog2))
                            .orElseThrow()
                    : atOnce(parts, toLog2);
            IntStream.rangeClosed(0, LANE_COLUMNS)
                    .forEach(n -> total.sums.get(n).set(merged.sums.get(n)));
            total.reference.set(merged.reference);
        });
        return new Part(
                total.reference,
                total.sums.stream().map(sum -> acrossSplits(sum, F32::plus)).toList());
    }

    private Part atOnce(List<Part> parts, F32 toLog2) {
        F32 top = acrossSplits(
                parts.stream().map(Part::reference).reduce(F32::max).orElseThrow(), F32::max);
        List<F32> weights = parts.stream()
                .map(part -> part.reference
                        .minus(OnlineSoftmax.finite(top))
                        .times(toLog2)
                        .exp2())
                .toList();
        List<F32> sums = new ArrayList<>();
        for (int n = 0; n <= LANE_COLUMNS; n++) {
            F32 sum = top.ptx().of(0f);
            for (int part = 0; part < parts.size(); part++) {
                sum = parts.get(part).sums.get(n).fma(weights.get(part), sum);
            }
            sums.add(sum);
        }
        return new Part(top, sums);
    }

    private static Part folded(Part earlier, Part later, F32 toLog2) {
        var fold = KeySegments.Fold.of(earlier.reference, later.reference, toLog2);
        return new Part(
                fold.reference(),
                IntStream.rangeClosed(0, LANE_COLUMNS)
                        .mapToObj(n -> fold.apply(earlier.sums.get(n), later.sums.get(n)))
                        .toList());
    }

    private static Part load(SequenceInfo sequence, Query query, I32 split, I32 column) {
        Pred exists = split.lt(Scalar.SPLITS.asInt(sequence.ptx()));
        Global partial = Partials.of(sequence, query, split);
        I32[] softmax = partial.load(2 * Float.BYTES, exists);
        I32[] output = partial.plus(column, Float.BYTES)
                .plus(Partials.OUTPUT_OFFSET)
                .load(16, exists.and(column.lt(sequence.variant().valueSize())));
        List<F32> sums = Stream.concat(Stream.of(output), Stream.of(softmax[1]))
                .map(I32::asFloat)
                .toList();
        return new Part(exists.select(softmax[0].asFloat(), Float.NEGATIVE_INFINITY), sums);
    }

    private F32 acrossSplits(F32 value, BinaryOperator<F32> combine) {
        return value.acrossLanes(Ptx.WARP - columnLanes(), combine);
    }

    /** Whether the splits are {@link KeySegments}. */
    private boolean isInOrder() {
        return variant.has(Feature.BATCH_INVARIANT);
    }

    private int sideBySide() {
        return manySplits && !isInOrder() ? 8 : 1;
    }

    /** The splits that a lane loads at once. With few rows, the kernel's time is all latency. */
    private int inFlight() {
        return manySplits ? 8 : 4;
    }

    private int columnLanes() {
        return Ptx.WARP / sideBySide();
    }

    private int warpColumns() {
        return columnLanes() * LANE_COLUMNS;
    }
}
