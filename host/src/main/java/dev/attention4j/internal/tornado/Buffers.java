package dev.attention4j.internal.tornado;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.function.Scoring;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.tornado.Numbers;
import dev.attention4j.kernels.tornado.ScoreKernels;
import dev.attention4j.kernels.tornado.Spec;
import dev.attention4j.kernels.tornado.Statistics;
import dev.attention4j.kernels.tornado.TileSpec;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** The arrays that attention's kernels work on. Only k and v keep a narrow type; all other tensors are float32 here. */
final class Buffers {
    private static final Set<Slot> BY_QUERY = EnumSet.of(Slot.Q, Slot.OUT, Slot.LSE);

    /** Slots that lie in another's array: out is never rounded here, and totals stand in for forward's results. */
    private static final Map<Slot, Slot> HOMES =
            Map.of(Slot.UNROUNDED, Slot.OUT, Slot.TOTAL_OUT, Slot.OUT, Slot.TOTAL_LSE, Slot.LSE);

    final KernelVariant variant;
    final KeyArrays k;
    final KeyArrays v;
    /** The positions of the sequences' first queries, if the caller keeps them on the device; else a zero. */
    final IntArray positions;

    final IntArray pages;
    final IntArray summary;
    final FloatArray numbers;
    /** A score program's arguments, and then its int tables. */
    final IntArray integers;

    final FloatArray statistics;
    private final Map<Slot, ArrayTensor> tensors;

    /**
     * Allocates what a capacity needs.
     *
     * @param given tensors that already lie in arrays, with the positions as KV_LENGTHS
     */
    Buffers(Problem capacity, TornadoCard card, HostArrays arrays, Map<Slot, ArrayTensor> given) {
        variant = KernelVariant.of(capacity, card);
        tensors = new EnumMap<>(Slot.class);
        tensors.putAll(given);
        floatSlots(capacity)
                .forEach(slot -> tensors.computeIfAbsent(slot, _ -> ArrayTensor.floats(like(capacity, slot), arrays)));
        Function<Slot, ArrayTensor> rows = slot -> ArrayTensor.like(capacity.like(slot), arrays);
        ArrayTensor keys = tensors.computeIfAbsent(Slot.K, rows);
        if (capacity.isLatent()) {
            tensors.put(Slot.V, new ArrayTensor(keys.array(), keys.view().slice(3, 0, capacity.valueSize())));
        }
        k = KeyArrays.of(keys, find(Slot.K_SCALE), arrays);
        v = KeyArrays.of(tensors.computeIfAbsent(Slot.V, rows), find(Slot.V_SCALE), arrays);
        positions = given.containsKey(Slot.KV_LENGTHS) ? (IntArray) array(Slot.KV_LENGTHS) : arrays.ints(1);
        pages = arrays.ints(elements(capacity, Slot.PAGE_TABLE));
        summary = arrays.ints(SummaryLayout.ints(capacity));
        numbers = arrays.floats(numberFloats(capacity));
        numbers.set(Numbers.NAN, Float.NaN);
        integers = arrays.ints(integerCount(capacity));
        writeConversions(capacity.keyType());
        fillFactors(capacity);
        Tensor none = Tensor.placeholder(DataType.FLOAT32, 1, 1, 1, 1);
        Stream.of(Slot.BIAS, Slot.DLSE, Slot.STATISTICS)
                .forEach(slot -> tensors.computeIfAbsent(slot, _ -> ArrayTensor.like(none, arrays)));
        statistics = floats(Slot.STATISTICS);
        if (capacity.has(Slot.PAGE_TABLE)) {
            long[] shape = capacity.like(Slot.PAGE_TABLE).shape();
            tensors.put(
                    Slot.PAGE_TABLE, new ArrayTensor(pages, Tensor.wrap(DataType.INT32, pages.getSegment(), shape)));
        }
        tensors.put(
                Slot.ALIBI_SLOPES, perHead(Numbers.slopes(capacity.heads(), 0), slopeRows(capacity), capacity.heads()));
        tensors.put(Slot.SINKS, perHead(Numbers.sink(0), 1, capacity.heads()));
        tensors.put(Slot.FLOAT_TABLES, tables(numbers, DataType.FLOAT32, floatTablesStart(capacity)));
        tensors.put(
                Slot.INT_TABLES,
                tables(integers, DataType.INT32, Math.min(Numbers.MOST_ARGUMENTS, integers.getSize())));
    }

    /** Shares all of another's arrays but q, out and lse, which get the sizes of a capacity with fewer queries. */
    Buffers(Buffers other, Problem fewerQueries, HostArrays arrays) {
        variant = other.variant;
        k = other.k;
        v = other.v;
        positions = other.positions;
        pages = other.pages;
        summary = other.summary;
        numbers = other.numbers;
        integers = other.integers;
        statistics = other.statistics;
        tensors = new EnumMap<>(other.tensors);
        BY_QUERY.forEach(slot -> tensors.put(slot, ArrayTensor.floats(fewerQueries.like(slot), arrays)));
    }

    /** Returns the device memory that a capacity's buffers take. */
    static Footprint footprint(Problem capacity) {
        Footprint footprint = Footprint.NONE
                .plus(elements(capacity, Slot.K), capacity.keyType().bytes())
                .plus(elements(capacity, Slot.V), capacity.keyType().bytes())
                .plus(elements(capacity, Slot.PAGE_TABLE), Integer.BYTES)
                .plus(SummaryLayout.ints(capacity), Integer.BYTES)
                .plus(numberFloats(capacity), Float.BYTES)
                .plus(integerCount(capacity), Integer.BYTES);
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

    <T, S> Step.Wiring wire(
            ScoreKernels.Kernel<T, S> kernel,
            T first,
            Spec spec,
            TileSpec tile,
            IntArray launch,
            List<FloatArray> rest) {
        return (graph, id) -> graph.task(
                id,
                kernel,
                first,
                spec,
                tile,
                launch,
                positions,
                pages,
                summary,
                floats(Slot.BIAS),
                numbers,
                integers,
                floats(Slot.Q),
                k.floats(),
                KeyArrays.<S>asShorts(k.narrow()),
                k.bytes(),
                v.floats(),
                KeyArrays.<S>asShorts(v.narrow()),
                v.bytes(),
                rest.get(0),
                rest.get(1),
                rest.get(2));
    }

    /** Puts a problem's scale, boost and arguments in their arrays on the host, and returns those that have changed. */
    Set<TornadoNativeArray> fillFactors(Problem problem) {
        Set<TornadoNativeArray> changed = new LinkedHashSet<>();
        replace(Numbers.SCALE, problem.scale(), changed);
        replace(Numbers.BOOST, problem.dropout().boost(), changed);
        List<Integer> words = problem.scoring().map(Scoring::arguments).orElse(List.of());
        for (int n = 0; n < words.size(); n++) {
            int word = words.get(n);
            replace(Numbers.ARGUMENTS + n, Float.intBitsToFloat(word), changed);
            if (integers.get(n) != word) {
                integers.set(n, word);
                changed.add(integers);
            }
        }
        return changed;
    }

    FloatArray floats(Slot slot) {
        return (FloatArray) array(slot);
    }

    /** Returns the array that holds a slot. */
    TornadoNativeArray array(Slot slot) {
        return slot == Slot.MASK ? summary : tensor(slot).array();
    }

    /** Returns every array once, dummies too. */
    Stream<TornadoNativeArray> arrays() {
        return Stream.of(
                        k.arrays(),
                        v.arrays(),
                        Stream.<TornadoNativeArray>of(positions, pages, summary),
                        tensors.values().stream().map(ArrayTensor::array))
                .flatMap(Function.identity())
                .distinct();
    }

    boolean has(Slot slot) {
        return tensors.containsKey(slot);
    }

    Optional<ArrayTensor> find(Slot slot) {
        return Optional.ofNullable(tensors.get(slot));
    }

    /** Returns a slot's tensor, at its capacity. */
    ArrayTensor tensor(Slot slot) {
        return tensors.get(HOMES.getOrDefault(slot, slot));
    }

    /** Returns the host's side of that. */
    Tensor view(Slot slot) {
        return tensor(slot).view();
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

    private void writeConversions(DataType type) {
        if (Elements.isQuantized(type)) {
            for (int pattern = 0; pattern < 1 << Byte.SIZE; pattern++) {
                numbers.set(pattern, Elements.get(type, MemorySegment.ofArray(new byte[] {(byte) pattern}), 0));
            }
        } else {
            Numbers.writePowers(numbers, KernelVariant.typeCode(type));
        }
    }

    private void replace(int number, float value, Set<TornadoNativeArray> changed) {
        if (Float.compare(numbers.get(number), value) != 0) {
            numbers.set(number, value);
            changed.add(numbers);
        }
    }

    /** Returns the rest of an array. */
    private static ArrayTensor tables(TornadoNativeArray array, DataType type, long start) {
        MemorySegment memory = array.getSegment().asSlice(start * type.bytes());
        return new ArrayTensor(array, Tensor.wrap(type, memory, 1, 1, 1, array.getSize() - start));
    }

    private ArrayTensor perHead(int start, int rows, int heads) {
        MemorySegment memory = numbers.getSegment().asSlice((long) start * Float.BYTES);
        return new ArrayTensor(numbers, Tensor.wrap(DataType.FLOAT32, memory, rows, heads, 1, 1));
    }

    private static Set<Slot> floatSlots(Problem capacity) {
        Set<Slot> slots = capacity.outputs();
        slots.addAll(BY_QUERY);
        Stream.of(Slot.K_SCALE, Slot.V_SCALE, Slot.BIAS, Slot.DOUT, Slot.DLSE)
                .filter(capacity::has)
                .forEach(slots::add);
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
        return capacity.stores(input) ? capacity.tensor(input).elements() : 0;
    }

    private static long integerCount(Problem capacity) {
        return capacity.scoring().isPresent() ? Numbers.MOST_ARGUMENTS + elements(capacity, Slot.INT_TABLES) : 0;
    }

    private static long numberFloats(Problem capacity) {
        return floatTablesStart(capacity) + elements(capacity, Slot.FLOAT_TABLES);
    }

    private static long floatTablesStart(Problem capacity) {
        return Numbers.slopes(capacity.heads(), 0) + (long) slopeRows(capacity) * capacity.heads();
    }
}
