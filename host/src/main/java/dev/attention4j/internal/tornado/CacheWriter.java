package dev.attention4j.internal.tornado;

import dev.attention4j.Tensor;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.engine.RowCopy;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.tornado.Copies;
import dev.attention4j.kernels.tornado.LaunchBlock;
import dev.attention4j.kernels.tornado.Spec;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** The steps that change a KV cache on the device, each of which sends only what is new. */
final class CacheWriter {
    /** New tokens on their way in. TornadoVM always sends a whole array, so there is one for each size of step. */
    private record Inlet(Map<Slot, ArrayTensor> tensors, Step step) {}

    private final KernelContext context = new KernelContext();
    private final Problem capacity;
    private final Buffers buffers;
    private final Spec spec;
    /** Where values go: nowhere if they are latent, but for their scales. */
    private final KeyArrays values;

    private final List<Inlet> inlets;
    private final Step pageCopy;
    private final Step remap;

    CacheWriter(Problem capacity, Buffers buffers, HostArrays arrays) {
        this.capacity = capacity;
        this.buffers = buffers;
        spec = new Spec(
                capacity.headSize(),
                valueSize(capacity),
                KernelVariant.typeCode(capacity.keyType()),
                0,
                buffers.variant.extras());
        values = capacity.isLatent()
                ? KeyArrays.of(
                        ArrayTensor.like(tokens(capacity, Slot.V, 0), arrays), buffers.find(Slot.V_SCALE), arrays)
                : buffers.v;
        inlets = inletSizes(capacity).mapToObj(tokens -> inlet(tokens, arrays)).toList();
        pageCopy = copy("copy", buffers.k, values, arrays.ints(listInts(capacity.pageSize())));
        IntArray launch = arrays.ints(listInts(capacity.batch()));
        remap = new Step("remap", launch, context)
                .task(Copies.THREADS, 1, (graph, id) -> graph.task(id, Copies::remap, context, launch, buffers.pages));
        steps().forEach(step -> new LaunchWriter(step.launch()).listMoves(0, n -> n, n -> n));
    }

    static Footprint addScratch(Footprint others, Problem capacity) {
        Footprint footprint = others.plus(listInts(capacity.pageSize()) + listInts(capacity.batch()), Integer.BYTES);
        for (long tokens : inletSizes(capacity).toArray()) {
            footprint = footprint.plus(listInts(tokens), Integer.BYTES);
            for (Slot slot : inletSlots(capacity)) {
                Tensor like = tokens(capacity, slot, tokens);
                footprint = footprint.plus(like.elements(), like.type().bytes());
            }
        }
        return footprint;
    }

    Stream<Step> steps() {
        return Stream.concat(inlets.stream().map(Inlet::step), Stream.of(pageCopy, remap));
    }

    /** Returns the step that writes new tokens to these places, each a page times the page size plus a row. */
    Step append(Map<Slot, Tensor> tokens, long[] places) {
        Inlet inlet = inlets.stream()
                .filter(it -> it.tensors.get(Slot.K).view().size(2) >= places.length)
                .findFirst()
                .orElseThrow();
        tokens.forEach((slot, rows) ->
                Transfers.copy(rows, Tensors.corner(inlet.tensors.get(slot).view(), rows)));
        chooseScales(inlet.step, tokens.keySet());
        long size = capacity.pageSize();
        inlet.step.resize(new LaunchWriter(inlet.step.launch())
                .listMoves(places.length, n -> n, n -> row(places[n] / size, places[n] % size)));
        return inlet.step;
    }

    Step copyRows(Set<Slot> slots, RowCopy copy, long firstPage) {
        chooseScales(pageCopy, slots);
        long from = row(firstPage + copy.fromPage(), copy.fromRow());
        long to = row(firstPage + copy.toPage(), copy.toRow());
        pageCopy.resize(new LaunchWriter(pageCopy.launch()).listMoves(copy.rows(), n -> from + n, n -> to + n));
        return pageCopy;
    }

    /** Returns the step that sends some entries of a page table, given by their row-major indices. */
    Step remap(Tensor table, int[] entries) {
        long width = table.size(3);
        long stride = buffers.view(Slot.PAGE_TABLE).stride(0);
        int count = new LaunchWriter(remap.launch())
                .listMoves(
                        entries.length,
                        n -> Elements.getInteger(
                                table.type(),
                                table.memory(),
                                Elements.offset(table, entries[n] / width, 0, 0, entries[n] % width)),
                        n -> entries[n] / width * stride + entries[n] % width);
        remap.resize(Math.ceilDiv(count, Copies.THREADS));
        return remap;
    }

    private Inlet inlet(long tokens, HostArrays arrays) {
        Map<Slot, ArrayTensor> tensors = new EnumMap<>(Slot.class);
        inletSlots(capacity)
                .forEach(slot -> tensors.put(slot, ArrayTensor.like(tokens(capacity, slot, tokens), arrays)));
        KeyArrays k = KeyArrays.of(tensors.get(Slot.K), Optional.ofNullable(tensors.get(Slot.K_SCALE)), arrays);
        KeyArrays v = KeyArrays.of(tensors.get(Slot.V), Optional.ofNullable(tensors.get(Slot.V_SCALE)), arrays);
        Step step = copy("append", k, v, arrays.ints(listInts(tokens)));
        return new Inlet(
                tensors, step.sending(Stream.concat(k.arrays(), v.arrays()).toArray(TornadoNativeArray[]::new)));
    }

    private static void chooseScales(Step step, Set<Slot> moved) {
        step.launch().set(Copies.SCALES, moved.contains(Slot.K_SCALE) ? 1 : 0);
    }

    private Step copy(String name, KeyArrays fromK, KeyArrays fromV, IntArray launch) {
        LaunchWriter writer = new LaunchWriter(launch);
        writer.put(Copies.SOURCE_HEAD_ROWS, rows(fromK.view(), 1));
        writer.put(Copies.HEAD_ROWS, rows(buffers.k.view(), 1));
        writer.put(Copies.SOURCE_PAGE_ROWS, rows(fromK.view(), 0));
        writer.put(Copies.PAGE_ROWS, rows(buffers.k.view(), 0));
        return new Step(name, launch, context, spec)
                .task(
                        Copies.THREADS,
                        capacity.keyHeads(),
                        (graph, id) -> graph.task(
                                id,
                                Copies::copyRows,
                                context,
                                spec,
                                launch,
                                fromK.floats(),
                                (ShortArray) fromK.narrow(),
                                fromK.bytes(),
                                fromV.floats(),
                                (ShortArray) fromV.narrow(),
                                fromV.bytes(),
                                buffers.k.floats(),
                                (ShortArray) buffers.k.narrow(),
                                buffers.k.bytes(),
                                values.floats(),
                                (ShortArray) values.narrow(),
                                values.bytes()));
    }

    private long row(long page, long row) {
        return page * rows(buffers.k.view(), 0) + row;
    }

    /** Returns the rows that one step along an axis passes. */
    private static long rows(Tensor tensor, int axis) {
        return tensor.stride(axis) / tensor.size(3);
    }

    private static LongStream inletSizes(Problem capacity) {
        return LongStream.of(Math.min(capacity.batch(), capacity.queryCapacity()), capacity.queryCapacity())
                .distinct();
    }

    private static List<Slot> inletSlots(Problem capacity) {
        return Stream.of(Slot.K, Slot.V, Slot.K_SCALE, Slot.V_SCALE)
                .filter(capacity::has)
                .toList();
    }

    private static Tensor tokens(Problem capacity, Slot slot, long tokens) {
        Tensor pages = capacity.tensor(slot);
        return Tensor.placeholder(
                pages.type(), 1, capacity.keyHeads(), tokens, slot == Slot.V ? valueSize(capacity) : pages.size(3));
    }

    private static int valueSize(Problem capacity) {
        return capacity.isLatent() ? 0 : capacity.valueSize();
    }

    private static long listInts(long items) {
        return LaunchBlock.HEADER + items * LaunchBlock.ITEM_INTS;
    }
}
