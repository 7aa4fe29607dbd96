package dev.attention4j.internal.tornado;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.tornado.Numbers;
import dev.attention4j.kernels.tornado.Spec;
import dev.attention4j.kernels.tornado.Statistics;
import dev.attention4j.kernels.tornado.TileSpec;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.common.TornadoFunctions;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** The arrays that attention's kernels work on. Only k and v keep a 16-bit type; all other tensors are float32 here. */
final class Buffers {
    /** A kernel with one leading argument, then the operands, and then three more arrays. */
    interface Kernel<T>
            extends TornadoFunctions.Task16<
                    T,
                    Spec,
                    TileSpec,
                    IntArray,
                    IntArray,
                    IntArray,
                    FloatArray,
                    FloatArray,
                    FloatArray,
                    FloatArray,
                    ShortArray,
                    FloatArray,
                    ShortArray,
                    FloatArray,
                    FloatArray,
                    FloatArray> {}

    private static final Set<Slot> BY_QUERY = EnumSet.of(Slot.Q, Slot.OUT, Slot.LSE);

    /** Slots that lie in another's array: out is never rounded here, and totals stand in for forward's results. */
    private static final Map<Slot, Slot> HOMES =
            Map.of(Slot.UNROUNDED, Slot.OUT, Slot.TOTAL_OUT, Slot.OUT, Slot.TOTAL_LSE, Slot.LSE);

    final ArrayTensor k;
    final ArrayTensor v;
    final IntArray pages;
    final IntArray summary;
    final FloatArray numbers;
    final FloatArray statistics;
    private final TornadoCard card;
    private final Map<Slot, FloatArray> floats;
    private final Map<Slot, Tensor> views;

    /**
     * Allocates what a capacity needs.
     *
     * @param given tensors that already lie in arrays, with all those shaped like q in one layout
     */
    Buffers(Problem capacity, TornadoCard card, HostArrays arrays, Map<Slot, ArrayTensor> given) {
        this.card = card;
        Function<Slot, ArrayTensor> keys =
                slot -> given.containsKey(slot) ? given.get(slot) : ArrayTensor.like(capacity.like(slot), arrays);
        k = keys.apply(Slot.K);
        v = keys.apply(Slot.V);
        pages = arrays.ints(elements(capacity, Slot.PAGE_TABLE));
        summary = arrays.ints(SummaryLayout.ints(capacity));
        numbers = arrays.floats(numberFloats(capacity));
        Numbers.writePowers(numbers, typeCode(capacity.keyType()));
        fillFactors(capacity);
        floats = new EnumMap<>(Slot.class);
        views = new EnumMap<>(Map.of(Slot.K, k.view(), Slot.V, v.view()));
        floatSlots(capacity).forEach(slot -> {
            if (given.containsKey(slot)) {
                floats.put(slot, given.get(slot).floats());
                views.put(slot, given.get(slot).view());
            } else {
                allocate(slot, capacity, arrays);
            }
        });
        Stream.of(Slot.BIAS, Slot.DLSE, Slot.STATISTICS)
                .forEach(slot -> floats.computeIfAbsent(slot, _ -> arrays.floats(0)));
        statistics = floats.get(Slot.STATISTICS);
        if (capacity.has(Slot.PAGE_TABLE)) {
            views.put(
                    Slot.PAGE_TABLE,
                    Tensor.wrap(
                            DataType.INT32,
                            pages.getSegment(),
                            capacity.like(Slot.PAGE_TABLE).shape()));
        }
        views.put(
                Slot.ALIBI_SLOPES, perHead(Numbers.slopes(capacity.heads(), 0), slopeRows(capacity), capacity.heads()));
        views.put(Slot.SINKS, perHead(Numbers.sink(0), 1, capacity.heads()));
    }

    /** Shares all of another's arrays but q, out and lse, which get the sizes of a capacity with fewer queries. */
    Buffers(Buffers other, Problem fewerQueries, HostArrays arrays) {
        card = other.card;
        k = other.k;
        v = other.v;
        pages = other.pages;
        summary = other.summary;
        numbers = other.numbers;
        statistics = other.statistics;
        floats = new EnumMap<>(other.floats);
        views = new EnumMap<>(other.views);
        BY_QUERY.forEach(slot -> allocate(slot, fewerQueries, arrays));
    }

    /** Returns the device memory that a capacity's buffers take. */
    static Footprint footprint(Problem capacity) {
        Footprint footprint = Footprint.NONE
                .plus(elements(capacity, Slot.K), capacity.keyType().bytes())
                .plus(elements(capacity, Slot.V), capacity.keyType().bytes())
                .plus(elements(capacity, Slot.PAGE_TABLE), Integer.BYTES)
                .plus(SummaryLayout.ints(capacity), Integer.BYTES)
                .plus(numberFloats(capacity), Float.BYTES);
        for (Slot slot : floatSlots(capacity)) {
            footprint = footprint.plus(like(capacity, slot).elements(), Float.BYTES);
        }
        return footprint;
    }

    /** Adds the memory of a second q, out and lse. */
    static Footprint addByQuery(Footprint others, Problem fewerQueries) {
        return others.plus(
                BY_QUERY.stream()
                        .mapToLong(slot -> fewerQueries.like(slot).elements())
                        .sum(),
                Float.BYTES);
    }

    <T> Step.Wiring wire(Kernel<T> kernel, T first, Spec spec, TileSpec tile, IntArray launch, List<FloatArray> rest) {
        return (graph, id) -> graph.task(
                id,
                kernel,
                first,
                spec,
                tile,
                launch,
                pages,
                summary,
                floats(Slot.BIAS),
                numbers,
                floats(Slot.Q),
                k.floats(),
                k.shorts(),
                v.floats(),
                v.shorts(),
                rest.get(0),
                rest.get(1),
                rest.get(2));
    }

    /** Returns the facts of a capacity in these buffers that kernels are compiled for. */
    Spec spec(Problem capacity) {
        return new Spec(
                new Spec.Heads(capacity.heads(), capacity.group(), capacity.headSize(), capacity.valueSize()),
                new Spec.Memory(
                        typeCode(capacity.keyType()),
                        (int) LaunchWriter.rows(view(Slot.Q), 2),
                        (int) LaunchWriter.rows(view(Slot.K), 2),
                        capacity.storage().pagedKeys() ? (int) capacity.pageSize() : 0),
                extras(capacity));
    }

    /** Returns the options that kernels are compiled for. */
    Set<Spec.Extra> extras(Problem problem) {
        Set<Spec.Extra> extras = EnumSet.allOf(Spec.Extra.class);
        extras.removeIf(extra -> !switch (extra) {
            case MASK -> problem.isMasked();
            case MASK_REGIONS -> problem.rule().isPresent();
            case SOFTCAP -> problem.settings().softcap() > 0;
            case DROPOUT -> problem.dropout().isOn();
            case BIAS -> problem.has(Slot.BIAS);
            case ALIBI -> problem.has(Slot.ALIBI_SLOPES);
            case SINKS -> problem.has(Slot.SINKS);
            case DLSE -> problem.has(Slot.DLSE);
            case TOTAL -> problem.has(Slot.TOTAL_LSE);
            case STATISTICS -> !problem.gradients().isEmpty();
            case LONG_SHIFTS -> card.shiftsLongs();
        });
        return extras;
    }

    /** Puts a problem's scale, softcap and boost among the numbers on the host, and returns whether any is new. */
    boolean fillFactors(Problem problem) {
        return replace(Numbers.SCALE, problem.scale())
                | replace(Numbers.SOFTCAP, problem.settings().softcap())
                | replace(Numbers.BOOST, problem.dropout().boost());
    }

    FloatArray floats(Slot slot) {
        return floats.get(HOMES.getOrDefault(slot, slot));
    }

    /** Returns the array that holds a slot. */
    TornadoNativeArray array(Slot slot) {
        return switch (slot) {
            case K -> k.used();
            case V -> v.used();
            case MASK -> summary;
            case PAGE_TABLE -> pages;
            case ALIBI_SLOPES, SINKS -> numbers;
            default -> floats(slot);
        };
    }

    /** Returns every array, dummies too. */
    Stream<TornadoNativeArray> arrays() {
        return Stream.concat(
                Stream.of(k.floats(), k.shorts(), v.floats(), v.shorts(), pages, summary, numbers),
                floats.values().stream());
    }

    /** Returns the host's side of a slot, at its capacity. */
    Tensor view(Slot slot) {
        return views.get(HOMES.getOrDefault(slot, slot));
    }

    /** Returns the part of that which has the shape of {@code like}. */
    Tensor corner(Slot slot, Tensor like) {
        return Tensors.corner(view(slot), like);
    }

    /** Copies an input, or the summary that stands for a mask, to the host's side of its array. */
    void fill(Slot slot, Problem problem) {
        if (slot == Slot.MASK) {
            summary.getSegment()
                    .copyFrom(MemorySegment.ofArray(
                            problem.summary().orElseThrow().words()));
        } else {
            Tensor source = used(slot, problem.tensor(slot));
            Transfers.copy(source, corner(slot, source));
        }
    }

    /** Copies the host's side of an output's array to a tensor. */
    void drain(Slot slot, Tensor target) {
        Tensor used = used(slot, target);
        Transfers.copy(corner(slot, used), used);
    }

    /** Returns the rows of slopes that a problem has: one for each sequence, or one for all. */
    static int slopeRows(Problem problem) {
        return problem.has(Slot.ALIBI_SLOPES)
                ? (int) problem.tensor(Slot.ALIBI_SLOPES).size(0)
                : 1;
    }

    private boolean replace(int number, float value) {
        boolean isNew = Float.compare(numbers.get(number), value) != 0;
        numbers.set(number, value);
        return isNew;
    }

    private void allocate(Slot slot, Problem capacity, HostArrays arrays) {
        Tensor like = like(capacity, slot);
        floats.put(slot, arrays.floats(like.elements()));
        views.put(slot, Tensor.wrap(DataType.FLOAT32, floats.get(slot).getSegment(), like.shape()));
    }

    private Tensor perHead(int start, int rows, int heads) {
        return Tensor.wrap(
                DataType.FLOAT32, numbers.getSegment().asSlice((long) start * Float.BYTES), rows, heads, 1, 1);
    }

    private static Set<Slot> floatSlots(Problem capacity) {
        Set<Slot> slots = capacity.outputs();
        slots.addAll(BY_QUERY);
        Stream.of(Slot.BIAS, Slot.DOUT, Slot.DLSE).filter(capacity::has).forEach(slots::add);
        if (!capacity.gradients().isEmpty()) {
            slots.add(Slot.STATISTICS);
        }
        return slots;
    }

    private static Tensor like(Problem capacity, Slot slot) {
        return used(slot, capacity.like(slot));
    }

    /** Returns the part of a slot's tensor that this engine uses: all, but for the statistics' spare columns. */
    private static Tensor used(Slot slot, Tensor tensor) {
        return slot == Slot.STATISTICS ? tensor.slice(3, 0, Statistics.FLOATS) : tensor;
    }

    private static long elements(Problem capacity, Slot input) {
        return capacity.has(input) ? capacity.tensor(input).elements() : 0;
    }

    private static long numberFloats(Problem capacity) {
        return Numbers.slopes(capacity.heads(), 0) + (long) slopeRows(capacity) * capacity.heads();
    }

    private static int typeCode(DataType type) {
        return type == DataType.FLOAT32 ? Spec.FLOAT32 : type == DataType.FLOAT16 ? Spec.FLOAT16 : Spec.BFLOAT16;
    }
}
