package dev.attention4j.kernels.support;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.GradientParts;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.GlobalRows;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Adds up the {@link GradientParts} of dQ, dK or dV in their order, and rounds them. A thread owns four columns of a
 * row, and the {@link Grid} has a tile for every {@link #rows} rows.
 */
public record AddParts(Variant variant, List<Operand> gradients) implements KernelRecipe {
    private static final int WARPS = 8;
    private static final int LANE_COLUMNS = 4;

    /** The parts that a thread loads at once; the kernel's time is mostly latency. */
    private static final int IN_FLIGHT = 8;

    public AddParts {
        gradients = List.copyOf(gradients);
    }

    public int rows() {
        return WARPS * Ptx.WARP / threadsOfRow();
    }

    @Override
    public Kernel build() {
        Ptx ptx = variant.newKernel("attention_add_parts", WARPS);
        Grid.Place place = Grid.place(ptx.block());
        var sequence = SequenceInfo.load(variant, place.batch());
        I32 first = place.tile().times(rows());
        I32 row = ptx.thread().div(threadsOfRow());
        I32 column = ptx.thread().rem(threadsOfRow()).times(LANE_COLUMNS);
        List<GlobalRows.Row> parts = gradients.stream()
                .map(gradient -> new GradientParts(variant, ptx.of(0))
                        .rows(gradient, sequence, place.head(), first)
                        .row(row, column, variant.columns(gradient)))
                .toList();
        List<List<F32>> sums = gradients.stream()
                .map(_ -> Stream.generate(() -> ptx.of(0f)).limit(LANE_COLUMNS).toList())
                .toList();
        ptx.loop(
                ptx.of(0),
                Scalar.PARTS.asInt(ptx),
                IN_FLIGHT,
                start -> IntStream.range(0, gradients.size())
                        .forEach(n -> add(
                                sums.get(n), parts.get(n), start, GradientParts.floats(variant, gradients.get(n)))));
        for (int n = 0; n < gradients.size(); n++) {
            GradientParts.whole(gradients.get(n), sequence, place.head(), first)
                    .row(row, column, variant.columns(gradients.get(n)))
                    .store(0, sums.get(n).toArray(F32[]::new));
        }
        return ptx.finish(Arguments.BYTES, 0, 1);
    }

    private static void add(List<F32> sums, GlobalRows.Row parts, I32 start, int floats) {
        for (int n = 0; n < IN_FLIGHT; n++) {
            I32 part = start.plus(n);
            Pred exists =
                    part.lt(Scalar.PARTS.asInt(start.ptx())).and(parts.length().ge(1));
            I32[] terms = parts.start().plus(part, floats * Float.BYTES).load(LANE_COLUMNS * Float.BYTES, exists);
            IntStream.range(0, LANE_COLUMNS)
                    .forEach(c -> sums.get(c).set(sums.get(c).plus(terms[c].asFloat())));
        }
    }

    /** A power of two. */
    private int threadsOfRow() {
        int columns = gradients.stream().mapToInt(variant::columns).max().orElseThrow();
        return Integer.highestOneBit(2 * Math.ceilDiv(columns, LANE_COLUMNS) - 1);
    }
}
