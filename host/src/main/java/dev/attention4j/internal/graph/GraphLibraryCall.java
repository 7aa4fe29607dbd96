package dev.attention4j.internal.graph;

import dev.attention4j.AttentionException;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.Tensor;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.plan.Bound;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.tornado.ArrayTensor;
import dev.attention4j.internal.tornado.GraphPart;
import dev.attention4j.internal.tornado.HostArrays;
import dev.attention4j.internal.tornado.TornadoCard;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.common.Access;
import uk.ac.manchester.tornado.api.common.LibraryTaskDescriptor;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** The tensor-core engine as a library task: it runs on TornadoVM's own buffers and stream, in TornadoVM's context. */
final class GraphLibraryCall implements GraphPart {
    private static final Set<Pass> FORWARD = Set.of(Pass.FORWARD);

    private final Problem capacity;
    private final Options options;
    /** The task's arguments, in the order of their slots. */
    private final Map<Slot, TornadoNativeArray> arrays;

    private final Map<Slot, Tensor> views;
    private final List<TornadoNativeArray> sent = new ArrayList<>();
    private final List<TornadoNativeArray> scratch = new ArrayList<>();
    private Problem problem;
    private boolean hasRun;

    GraphLibraryCall(
            Problem problem,
            Options options,
            TornadoCard card,
            Map<Slot, TornadoNativeArray> given,
            Map<Slot, Tensor> outputs) {
        if (!card.backend().equals("cuda")) {
            throw new RefusalException(
                    Engine.TENSOR_CORE,
                    List.of("a library task needs TornadoVM's cuda back end, but the device is on " + card.backend()
                            + "; choose a device of that back end, or the tornado engine"));
        }
        this.capacity = Capacity.of(problem);
        this.options = options.withEngine(Engine.TENSOR_CORE);
        // The two drivers may number the cards differently, but cards of one name refuse the same.
        route(Planner.INSTALLED.devices().stream()
                .filter(device ->
                        device.engine() == Engine.TENSOR_CORE && device.name().equals(card.name()))
                .findFirst()
                .map(device -> Planner.INSTALLED.place(Optional.of(device.id()))));
        arrays = new EnumMap<>(given);
        views = new EnumMap<>(outputs);
        HostArrays own = HostArrays.collected();
        if (!arrays.containsKey(Slot.LSE)) {
            scratch.add(own.floats(outputs.get(Slot.LSE).elements()));
            arrays.put(Slot.LSE, scratch.getLast());
        }
        // Sent even if there is no bias: a transfer makes TornadoVM's context current on the executing thread.
        ArrayTensor bias = ArrayTensor.like(
                problem.has(Slot.BIAS) ? problem.like(Slot.BIAS) : Tensor.placeholder(DataType.FLOAT32, 1), own);
        arrays.put(Slot.BIAS, bias.used());
        views.put(Slot.BIAS, bias.view());
        sent.add(bias.used());
        update(problem);
    }

    @Override
    public Engine engine() {
        return Engine.TENSOR_CORE;
    }

    @Override
    public void addTo(TaskGraph graph, GridScheduler scheduler, String id) {
        graph.transferToDevice(DataTransferMode.FIRST_EXECUTION, scratch.toArray());
        graph.transferToDevice(DataTransferMode.EVERY_EXECUTION, sent.toArray());
        graph.libraryTask(id, GraphLibraryCall::descriptor, this);
    }

    @Override
    public synchronized void update(Problem next) {
        problem = next;
        if (next.has(Slot.BIAS)) {
            Tensor bias = next.tensor(Slot.BIAS);
            Copier.copyAll(List.of(new Transfer(bias, Tensors.corner(views.get(Slot.BIAS), bias))));
        }
    }

    @Override
    public synchronized void requireRan() {
        if (!hasRun) {
            throw new AttentionException("the tensor-core task has not run");
        }
        hasRun = false;
    }

    /** The kernels of one execution plan, which are loaded when it first runs this task. */
    final class Loaded implements AutoCloseable {
        private Optional<Bound> bound = Optional.empty();
        private Problem pointedAt;
        private long[] pointers = {};

        /** Enqueues forward, given the device address of each argument's first element. */
        void forward(long[] addresses, long stream) {
            synchronized (GraphLibraryCall.this) {
                if (!problem.equals(pointedAt) || !Arrays.equals(addresses, pointers)) {
                    point(addresses);
                }
                bound.orElseThrow().enqueue(FORWARD, stream);
                hasRun = true;
            }
        }

        @Override
        public void close() {
            bound.ifPresent(Bound::close);
        }

        private void point(long[] addresses) {
            Problem onDevice = problem;
            Map<Slot, Tensor> outputs = new EnumMap<>(Slot.class);
            int argument = 0;
            for (Slot slot : arrays.keySet()) {
                long address = addresses[argument++];
                if (problem.has(slot)) {
                    Tensor input = problem.tensor(slot);
                    onDevice = onDevice.with(slot, at(address, Tensors.corner(views.getOrDefault(slot, input), input)));
                } else if (problem.outputs().contains(slot)) {
                    outputs.put(slot, at(address, views.get(slot)));
                }
            }
            if (bound.isEmpty()) {
                bound = Optional.of(
                        new Bound(route(Planner.INSTALLED.cardOf(Optional.empty(), onDevice.inputs(), outputs))));
            }
            bound.orElseThrow().point(onDevice, outputs);
            pointedAt = problem;
            pointers = addresses;
        }
    }

    private Route route(Optional<Place> card) {
        return Planner.INSTALLED.route(capacity, options, Planner.Residence.CALLER, card);
    }

    private LibraryTaskDescriptor descriptor() {
        Access[] access = arrays.keySet().stream()
                .map(slot -> slot == Slot.OUT || slot == Slot.LSE ? Access.WRITE_ONLY : Access.READ_ONLY)
                .toArray(Access[]::new);
        return new LibraryTaskDescriptor()
                .withLibrary(TensorCoreLibrary.NAME)
                .withFunction("forward")
                .withParameters(arrays.values().toArray())
                .withAccess(access)
                .withTuning(this);
    }

    private static Tensor at(long address, Tensor view) {
        long[] strides = IntStream.range(0, view.rank()).mapToLong(view::stride).toArray();
        return Tensor.onDevice(view.type(), address, view.shape(), strides);
    }
}
