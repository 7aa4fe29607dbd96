package dev.attention4j.internal.tornado;

import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.tornado.LaunchBlock;
import dev.attention4j.kernels.tornado.RowCount;
import dev.attention4j.kernels.tornado.ScoreKernels;
import dev.attention4j.kernels.tornado.Spec;
import dev.attention4j.kernels.tornado.SplitForward;
import dev.attention4j.kernels.tornado.TileSpec;
import java.util.ArrayList;
import java.util.List;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Wires the forward kernels to their buffers. */
final class ForwardPasses {
    final ForwardPlan plan;
    final Buffers buffers;
    final List<KernelPass> passes;
    /** Arrays in which the kernels leave partial results. */
    final List<FloatArray> scratch = new ArrayList<>();

    private final KernelContext context = new KernelContext();
    private final Problem capacity;
    private final Spec spec;
    private final ScoreKernels kernels;

    ForwardPasses(ForwardPlan plan, Buffers buffers, HostArrays arrays) {
        this.plan = plan;
        this.buffers = buffers;
        capacity = plan.capacity();
        spec = buffers.variant.spec();
        kernels = buffers.variant.kernels();
        passes = plan.parts().stream().map(part -> pass(part, arrays)).toList();
    }

    private KernelPass pass(ForwardPlan.Part part, HostArrays arrays) {
        IntArray launch = arrays.ints(part.cut().launchInts(capacity));
        TileSpec tile = TornadoTilings.tile(part.tiling());
        return switch (KernelForm.of(part.tiling())) {
            case ROWS -> byRows(part, tile, launch);
            case SPLIT -> split(part, tile, launch, arrays.floats(plan.partialFloats(part)));
            case TILED -> tiled(part, tile, launch);
        };
    }

    private KernelPass byRows(ForwardPlan.Part part, TileSpec tile, IntArray launch) {
        long count = part.cut().mostItems(capacity) * capacity.heads();
        var rows = new RowCount((int) count);
        int threads = part.tiling().threads();
        Step step = new Step("rows", launch, rows, spec, tile)
                .task(threads, 1, whole(kernels.forwardByRows(), rows, tile, launch));
        return new KernelPass(step, buffers, part.cut(), (_, _) -> new long[] {Math.ceilDiv(count, threads)});
    }

    private KernelPass tiled(ForwardPlan.Part part, TileSpec tile, IntArray launch) {
        long groups = (long) capacity.heads() * tile.slices(capacity.valueSize());
        Step step = new Step("forward", launch, context, spec, tile)
                .task(part.tiling().threads(), groups, whole(kernels.forward(), context, tile, launch));
        return new KernelPass(step, buffers, part.cut());
    }

    private KernelPass split(ForwardPlan.Part part, TileSpec tile, IntArray launch, FloatArray partials) {
        scratch.add(partials);
        Buffers b = buffers;
        int threads = part.tiling().threads();
        long keyHeads = capacity.keyHeads();
        Step step = new Step("split", launch, context, spec, tile)
                .task(
                        threads,
                        keyHeads * SplitForward.columnGroups(tile, capacity.valueSize()),
                        partial(kernels.attendToSplit(), tile, launch, partials))
                .task(
                        threads,
                        keyHeads * part.tiling().blockM(),
                        (graph, id) -> graph.task(
                                id,
                                SplitForward::mergeSplits,
                                context,
                                spec,
                                tile,
                                launch,
                                b.numbers,
                                partials,
                                b.floats(Slot.OUT),
                                b.floats(Slot.LSE),
                                b.statistics));
        return new KernelPass(step, buffers, part.cut(), (problem, items) -> {
            int splits = plan.splits(part, problem, items);
            launch.set(LaunchBlock.SPLITS, splits);
            return new long[] {(long) items * splits, items};
        });
    }

    private <S> Step.Wiring partial(
            ScoreKernels.SplitKernel<S> kernel, TileSpec tile, IntArray launch, FloatArray partials) {
        Buffers b = buffers;
        return (graph, id) -> graph.task(
                id,
                kernel,
                context,
                spec,
                tile,
                launch,
                b.positions,
                b.pages,
                b.summary,
                b.floats(Slot.BIAS),
                b.numbers,
                b.integers,
                b.floats(Slot.Q),
                b.k.floats(),
                KeyArrays.<S>asShorts(b.k.narrow()),
                b.k.bytes(),
                b.v.floats(),
                KeyArrays.<S>asShorts(b.v.narrow()),
                b.v.bytes(),
                partials);
    }

    private <T, S> Step.Wiring whole(ScoreKernels.Kernel<T, S> kernel, T first, TileSpec tile, IntArray launch) {
        return buffers.wire(
                kernel,
                first,
                spec,
                tile,
                launch,
                List.of(buffers.floats(Slot.OUT), buffers.floats(Slot.LSE), buffers.statistics));
    }
}
