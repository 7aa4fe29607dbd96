package dev.attention4j.internal.graph;

import dev.attention4j.AttentionException;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.plan.Bound;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.tornado.ArrayTensor;
import dev.attention4j.internal.tornado.GraphHelpers;
import dev.attention4j.internal.tornado.GraphPart;
import dev.attention4j.internal.tornado.GraphSite;
import dev.attention4j.internal.tornado.HostArrays;
import dev.attention4j.internal.tornado.TornadoCard;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.common.Access;
import uk.ac.manchester.tornado.api.common.LibraryTaskDescriptor;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** The tensor-core engine as library tasks: it runs on TornadoVM's own buffers and stream, in TornadoVM's context. */
final class GraphLibraryCall implements GraphPart {
    /** One task, as TornadoVM hands it back to {@link TensorCoreLibrary}. */
    record Task(GraphLibraryCall call, Pass pass) {
        LibraryTaskDescriptor descriptor() {
            Set<Slot> written = pass == Pass.FORWARD ? Set.of(Slot.OUT, Slot.LSE) : Set.of(Slot.DQ, Slot.DK, Slot.DV);
            List<TornadoNativeArray> arrays = arrays();
            Access[] access = new Access[arrays.size()];
            Arrays.fill(access, Access.READ_ONLY);
            // An output may be a part of its array, whose rest is uploaded only if the task is said to read it.
            written.forEach(slot -> access[arrays.indexOf(call.tensors.get(slot).array())] = Access.READ_WRITE);
            return new LibraryTaskDescriptor()
                    .withLibrary(TensorCoreLibrary.NAME)
                    .withFunction(pass.name().toLowerCase(Locale.ROOT))
                    .withParameters(arrays.toArray())
                    .withAccess(access)
                    .withTuning(this);
        }

        /** Returns its arguments. Those of forward leave out what only backward needs, which may not exist yet. */
        List<TornadoNativeArray> arrays() {
            return call.tensors.entrySet().stream()
                    .filter(entry -> pass == Pass.BACKWARD || !OF_BACKWARD.contains(entry.getKey()))
                    .map(entry -> entry.getValue().array())
                    .distinct()
                    .toList();
        }
    }

    private static final Set<Slot> OF_BACKWARD = EnumSet.of(Slot.DOUT, Slot.DQ, Slot.DK, Slot.DV);

    /** Stands for an array that TornadoVM has not shown yet. It is aligned as that will be, and is never launched on. */
    private static final long UNKNOWN_ADDRESS = (1L << 32) + TornadoNativeArray.ARRAY_HEADER;

    private final Planner planner;
    private final Problem capacity;
    private final Options options;
    private final GraphSite site;
    private final Map<Slot, ArrayTensor> tensors;
    private final Optional<ArrayTensor> positions;
    private final List<TornadoNativeArray> scratch = new ArrayList<>();
    private Problem problem;
    private boolean hasRun;
    private boolean isCaptured;

    GraphLibraryCall(Planner planner, Problem problem, Options options, Map<Slot, ArrayTensor> given, GraphSite site) {
        this.planner = planner;
        this.capacity = Capacity.of(problem);
        this.options = options.withEngine(Engine.TENSOR_CORE);
        this.site = site;
        tensors = new EnumMap<>(given);
        positions = Optional.ofNullable(given.get(Slot.KV_LENGTHS));
        HostArrays own = HostArrays.collected();
        positions.ifPresent(_ -> {
            IntArray lengths = own.ints(problem.batch());
            Tensor view = Tensor.wrap(DataType.INT32, lengths.getSegment(), 1, 1, 1, problem.batch());
            tensors.put(Slot.KV_LENGTHS, new ArrayTensor(lengths, view));
            scratch.add(lengths);
        });
        if (!given.containsKey(Slot.LSE)) {
            tensors.put(Slot.LSE, ArrayTensor.like(problem.like(Slot.LSE), own));
            scratch.add(tensors.get(Slot.LSE).array());
        }
        // Sent even if there is no bias: a transfer makes TornadoVM's context current on the executing thread.
        tensors.put(
                Slot.BIAS,
                ArrayTensor.like(
                        problem.has(Slot.BIAS) ? problem.like(Slot.BIAS) : Tensor.placeholder(DataType.FLOAT32, 1),
                        own));
        update(problem);
    }

    /** Throws {@link RefusalException} unless the engine can run a problem on a device of TornadoVM's. */
    static void requireFit(Planner planner, Problem problem, Options options, TornadoCard card) {
        if (!card.backend().equals("cuda")) {
            throw new RefusalException(
                    Engine.TENSOR_CORE,
                    List.of("a library task needs TornadoVM's cuda back end, but the device is on " + card.backend()
                            + "; choose a device of that back end, or the tornado engine"));
        }
        // The two drivers may number the cards differently, but cards of one name refuse the same.
        Optional<Place> alike = planner.devices().stream()
                .filter(device ->
                        device.engine() == Engine.TENSOR_CORE && device.name().equals(card.name()))
                .findFirst()
                .map(device -> planner.place(Optional.of(device.id())));
        planner.route(Capacity.of(problem), options.withEngine(Engine.TENSOR_CORE), Planner.Residence.CALLER, alike);
    }

    @Override
    public Engine engine() {
        return Engine.TENSOR_CORE;
    }

    @Override
    public void addForward() {
        site.keep(scratch.toArray(TornadoNativeArray[]::new));
        TornadoNativeArray bias = tensors.get(Slot.BIAS).array();
        if (capacity.has(Slot.BIAS)) {
            site.send(bias);
        } else {
            site.keep(bias);
        }
        positions.ifPresent(first -> new GraphHelpers(site).addQueries(first, capacity.queryCapacity(), (IntArray)
                tensors.get(Slot.KV_LENGTHS).array()));
        site.addLibraryTask("", Task::descriptor, new Task(this, Pass.FORWARD));
    }

    @Override
    public void addBackward() {
        site.addLibraryTask("_backward", Task::descriptor, new Task(this, Pass.BACKWARD));
    }

    @Override
    public synchronized void update(Problem next) {
        Checks.requireState(
                !isCaptured,
                "a CUDA graph has captured the task, and its replays would not see the change; keep the positions on the device");
        problem = next;
        if (next.has(Slot.BIAS)) {
            Tensor bias = next.tensor(Slot.BIAS);
            Copier.copyAll(List.of(
                    new Transfer(bias, Tensors.corner(tensors.get(Slot.BIAS).view(), bias))));
        }
    }

    /** The replays of a CUDA graph do not pass through here, and so only its capture can be checked. */
    @Override
    public synchronized void requireRan() {
        if (!hasRun && !isCaptured) {
            throw new AttentionException("the tensor-core task has not run");
        }
        hasRun = false;
    }

    /** The kernels and scratch memory of one execution plan. */
    final class Loaded implements AutoCloseable {
        private final IdentityHashMap<TornadoNativeArray, Long> addresses = new IdentityHashMap<>();
        private Optional<Bound> bound = Optional.empty();
        private Optional<Problem> pointedAt = Optional.empty();

        /** Compiles, allocates and sends all that {@link #enqueue} needs, none of which a capture allows. */
        void prepare() {
            synchronized (GraphLibraryCall.this) {
                if (pointedAt.equals(Optional.of(problem))) {
                    return;
                }
                Problem onDevice = inputs();
                if (bound.isEmpty()) {
                    Optional<Place> card = planner.cardOf(Optional.empty(), onDevice.inputs(), Map.of());
                    bound = Optional.of(new Bound(planner.route(capacity, options, Planner.Residence.CALLER, card)));
                }
                bound.orElseThrow().point(onDevice, outputs());
                pointedAt = Optional.of(problem);
            }
        }

        /** Enqueues a task, given the device address of each argument's first element. */
        void enqueue(Task task, long[] pointers, long stream) {
            synchronized (GraphLibraryCall.this) {
                List<TornadoNativeArray> arrays = task.arrays();
                boolean moved = false;
                for (int n = 0; n < pointers.length; n++) {
                    moved |= !Objects.equals(addresses.put(arrays.get(n), pointers[n]), pointers[n]);
                }
                Bound kernels = bound.orElseThrow();
                if (moved) {
                    kernels.move(inputs(), outputs());
                }
                kernels.enqueue(
                        task.pass == Pass.FORWARD ? Set.of(Pass.LENGTHS, Pass.FORWARD) : Set.of(Pass.BACKWARD), stream);
                hasRun = true;
                isCaptured |= kernels.isCapturing(stream);
            }
        }

        @Override
        public void close() {
            bound.ifPresent(Bound::close);
        }

        private Problem inputs() {
            Map<Slot, Tensor> inputs = new EnumMap<>(problem.inputs());
            inputs.replaceAll(
                    (slot, input) -> tensors.containsKey(slot) ? Tensors.corner(onDevice(slot), input) : input);
            return problem.withInputs(inputs);
        }

        private Map<Slot, Tensor> outputs() {
            return problem.outputs().stream().collect(Collectors.toMap(slot -> slot, this::onDevice));
        }

        private Tensor onDevice(Slot slot) {
            ArrayTensor tensor = tensors.get(slot);
            Tensor view = tensor.view();
            long address = addresses.getOrDefault(tensor.array(), UNKNOWN_ADDRESS)
                    + tensor.start() * view.type().bytes();
            long[] strides =
                    IntStream.range(0, view.rank()).mapToLong(view::stride).toArray();
            return Tensor.onDevice(view.type(), address, view.shape(), strides);
        }
    }
}
