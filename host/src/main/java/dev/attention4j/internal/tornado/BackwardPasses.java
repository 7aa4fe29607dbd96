package dev.attention4j.internal.tornado;

import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.tornado.LaunchBlock;
import dev.attention4j.kernels.tornado.RowBackward;
import dev.attention4j.kernels.tornado.ScoreKernels;
import dev.attention4j.kernels.tornado.Spec;
import dev.attention4j.kernels.tornado.TableBackward;
import dev.attention4j.kernels.tornado.TileSpec;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Wires the backward kernels to their buffers: one pass for each gradient, and one for delta. */
final class BackwardPasses {
    /** Arrays in which the kernels leave partial results. */
    final List<FloatArray> scratch = new ArrayList<>();

    private final KernelContext context = new KernelContext();
    private final Map<Gradient, KernelPass> gradients = new EnumMap<>(Gradient.class);
    private final Optional<KernelPass> deltas;
    private final Problem capacity;
    private final Buffers buffers;
    private final Tiling tiling;
    private final Spec spec;
    private final TileSpec tile;
    private final ScoreKernels kernels;
    private final TablePlan tables;

    BackwardPasses(Problem capacity, TornadoCard card, Tiling tiling, Buffers buffers, HostArrays arrays) {
        this.capacity = capacity;
        this.buffers = buffers;
        this.tiling = tiling;
        spec = buffers.variant.spec();
        tile = TornadoTilings.tile(tiling);
        kernels = buffers.variant.kernels();
        tables = TablePlan.of(capacity, card);
        // An empty gradient gets no pass, since a launch has at least one work group.
        capacity.gradients().stream()
                .filter(gradient -> capacity.like(Slot.of(gradient)).elements() > 0)
                .forEach(gradient -> gradients.put(gradient, pass(gradient, arrays)));
        deltas = needDeltas(capacity, capacity.gradients())
                ? Optional.of(deltas(arrays.ints(byRows().launchInts(capacity))))
                : Optional.empty();
    }

    static Footprint addScratch(Footprint others, Problem capacity, TornadoCard card, Tiling tiling) {
        TablePlan tables = TablePlan.of(capacity, card);
        Footprint footprint = needDeltas(capacity, capacity.gradients())
                ? others.plus(byRows().launchInts(capacity), Integer.BYTES)
                : others;
        for (Gradient gradient : capacity.gradients()) {
            footprint = footprint.plus(cut(gradient, tiling, tables).launchInts(capacity), Integer.BYTES);
        }
        return capacity.gradients().contains(Gradient.TABLES) ? tables.addScratch(footprint) : footprint;
    }

    /** Returns the passes that some of the capacity's gradients take, in order. */
    List<KernelPass> passes(Set<Gradient> wanted) {
        return Stream.concat(
                        deltas.filter(_ -> needDeltas(capacity, wanted)).stream(),
                        wanted.stream().sorted().filter(gradients::containsKey).map(gradients::get))
                .toList();
    }

    private KernelPass deltas(IntArray launch) {
        Step step = new Step("deltas", launch, context, spec)
                .task(
                        RowBackward.THREADS,
                        capacity.heads(),
                        (graph, id) -> graph.task(
                                id,
                                RowBackward::deltas,
                                context,
                                spec,
                                launch,
                                buffers.floats(Slot.OUT),
                                buffers.floats(Slot.LSE),
                                buffers.floats(Slot.DOUT),
                                buffers.floats(Slot.DLSE),
                                buffers.statistics));
        return new KernelPass(step, buffers, byRows());
    }

    private KernelPass pass(Gradient gradient, HostArrays arrays) {
        IntArray launch = arrays.ints(cut(gradient, tiling, tables).launchInts(capacity));
        return switch (gradient) {
            case Q -> tiled(gradient, spec, launch);
            case K -> tiled(gradient, buffers.variant.spec(Spec.Extra.OF_KEYS), launch);
            case V -> tiled(gradient, buffers.variant.spec(Spec.Extra.OF_VALUES), launch);
            case BIAS -> bias(launch);
            case SINKS -> sinks(launch);
            case TABLES -> tables(launch, arrays.floats(tables.floats()));
        };
    }

    private KernelPass tiled(Gradient gradient, Spec own, IntArray launch) {
        Slot slot = Slot.of(gradient);
        Tensor like = capacity.like(slot);
        List<FloatArray> rest = List.of(buffers.floats(Slot.DOUT), buffers.statistics, buffers.floats(slot));
        Step step = new Step(slot.toString(), launch, context, own, tile)
                .task(
                        tiling.threads(),
                        like.size(1) * tile.slices((int) like.size(3)),
                        buffers.wire(kernels.backward(), context, own, tile, launch, rest));
        return new KernelPass(step, buffers, cut(gradient, tiling, tables));
    }

    private KernelPass bias(IntArray launch) {
        List<FloatArray> rest = List.of(buffers.floats(Slot.DOUT), buffers.statistics, buffers.floats(Slot.DBIAS));
        Step step = new Step("dbias", launch, context, spec, tile)
                .task(tiling.threads(), 1, buffers.wire(kernels.biasGradient(), context, spec, tile, launch, rest));
        return new KernelPass(step, buffers, byRows(), (problem, _) -> {
            Tensor bias = problem.tensor(Slot.BIAS);
            long tiles = Math.ceilDiv(bias.size(2), tiling.blockM()) * Math.ceilDiv(bias.size(3), tiling.blockN());
            return new long[] {Math.max(1, bias.size(0) * bias.size(1) * tiles)};
        });
    }

    private KernelPass sinks(IntArray launch) {
        Step step = new Step("dsinks", launch, context)
                .task(
                        RowBackward.THREADS,
                        capacity.heads(),
                        (graph, id) -> graph.task(
                                id,
                                RowBackward::sinkGradient,
                                context,
                                launch,
                                buffers.numbers,
                                buffers.statistics,
                                buffers.floats(Slot.DSINKS)));
        return new KernelPass(step, buffers, byRows(), (_, _) -> new long[] {1});
    }

    private KernelPass tables(IntArray launch, FloatArray copies) {
        scratch.add(copies);
        TileSpec own = TornadoTilings.tile(tables.tiling());
        List<FloatArray> rest = List.of(buffers.floats(Slot.DOUT), buffers.statistics, copies);
        Step step = new Step("dtables", launch, context, spec, own)
                .task(own.threads, 1, buffers.wire(kernels.tableGradient(), context, spec, own, launch, rest))
                .task(
                        TableBackward.SUM_THREADS,
                        1,
                        (graph, id) -> graph.task(
                                id, TableBackward::sumCopies, context, launch, copies, buffers.floats(Slot.DTABLES)));
        return new KernelPass(step, buffers, tables.cut(), (problem, items) -> {
            long count = tables.copies(problem, items);
            launch.set(LaunchBlock.SPLITS, (int) count);
            return new long[] {count, Math.ceilDiv(problem.trainedElements(), TableBackward.SUM_THREADS)};
        });
    }

    private static boolean needDeltas(Problem capacity, Set<Gradient> wanted) {
        return wanted.stream().anyMatch(gradient -> gradient != Gradient.V || capacity.has(Slot.TOTAL_LSE));
    }

    private static Cut cut(Gradient gradient, Tiling tiling, TablePlan tables) {
        return switch (gradient) {
            case Q -> new Cut(Cut.Along.QUERIES, tiling.blockM(), Cut.Share.ALL);
            case K, V -> new Cut(Cut.Along.KEYS, tiling.blockM(), Cut.Share.ALL);
            case BIAS, SINKS -> byRows();
            case TABLES -> tables.cut();
        };
    }

    private static Cut byRows() {
        return new Cut(Cut.Along.QUERIES, RowBackward.THREADS, Cut.Share.ALL);
    }
}
