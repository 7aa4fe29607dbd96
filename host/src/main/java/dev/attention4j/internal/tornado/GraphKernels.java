package dev.attention4j.internal.tornado;

import dev.attention4j.Engine;
import dev.attention4j.RefusalException;
import dev.attention4j.Tensor;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.tornado.Copies;
import dev.attention4j.kernels.tornado.LaunchBlock;
import dev.attention4j.kernels.tornado.Spec;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** The engine's forward kernels in a caller's task graph. A 16-bit q or out passes through floats of its own. */
public final class GraphKernels implements GraphPart {
    private final HostArrays own = HostArrays.collected();
    private final KernelContext context = new KernelContext();
    private final List<Step> steps = new ArrayList<>();
    private final Collection<TornadoNativeArray> callers;
    private final Buffers buffers;
    private final ForwardPasses forward;
    private List<TornadoNativeArray> sent = List.of();

    public GraphKernels(
            Backend backend,
            Problem problem,
            TornadoCard card,
            Map<Slot, TornadoNativeArray> arrays,
            Map<Slot, Tensor> outputs) {
        Problem capacity = Capacity.of(problem);
        TornadoTilings tilings = new TornadoTilings(capacity, card);
        List<String> reasons = Installation.isStarted() && backend.devices().isEmpty()
                ? List.of(backend.absence())
                : backend.refusals(capacity, card);
        if (!reasons.isEmpty()) {
            throw new RefusalException(Engine.TORNADO, reasons);
        }
        callers = arrays.values();
        Map<Slot, ArrayTensor> given = new EnumMap<>(Slot.class);
        for (Slot slot : List.of(Slot.Q, Slot.K, Slot.V, Slot.OUT, Slot.LSE)) {
            given.put(slot, buffer(slot, arrays.get(slot), outputs.getOrDefault(slot, problem.tensor(slot))));
        }
        buffers = new Buffers(capacity, card, own, given);
        forward = new ForwardPasses(ForwardPlan.of(capacity, card, tilings.choose()), buffers, own);
        Spec spec = buffers.spec(capacity);
        if (arrays.get(Slot.Q) instanceof ShortArray q) {
            steps.add(conversion(
                    "widen",
                    spec,
                    q,
                    launch -> (graph, id) -> graph.task(
                            id, Copies::widen, context, spec, launch, buffers.numbers, q, buffers.floats(Slot.Q))));
        }
        forward.passes.forEach(pass -> steps.add(pass.step()));
        if (arrays.get(Slot.OUT) instanceof ShortArray out) {
            steps.add(conversion(
                    "narrow",
                    spec,
                    out,
                    launch -> (graph, id) -> graph.task(
                            id,
                            Copies::narrow,
                            context,
                            spec,
                            launch,
                            buffers.numbers,
                            buffers.floats(Slot.OUT),
                            out)));
        }
        update(problem);
    }

    @Override
    public Engine engine() {
        return Engine.TORNADO;
    }

    /** Closing a plan frees only the arrays that its graphs name in a transfer, so all of ours are named. */
    @Override
    public void addTo(TaskGraph graph, GridScheduler scheduler, String id) {
        Object[] scratch = Stream.concat(buffers.arrays(), forward.scratch.stream())
                .filter(array -> !callers.contains(array) && !sent.contains(array))
                .toArray();
        graph.transferToDevice(DataTransferMode.FIRST_EXECUTION, scratch);
        graph.transferToDevice(DataTransferMode.EVERY_EXECUTION, sent.toArray());
        steps.forEach(step -> step.addTo(graph, scheduler, id + "_"));
    }

    @Override
    public void update(Problem problem) {
        Set<Slot> onHost = problem.inputSlots();
        onHost.removeAll(Set.of(Slot.Q, Slot.K, Slot.V));
        onHost.forEach(slot -> buffers.fill(slot, problem));
        sent = onHost.stream().map(buffers::array).distinct().toList();
        SummaryLayout summary = problem.summary().map(SummaryLayout::of).orElse(SummaryLayout.NONE);
        forward.passes.forEach(pass -> pass.prepare(problem, summary));
    }

    @Override
    public void requireRan() {
        steps.forEach(Step::requireReceipts);
    }

    /** Returns a caller's array as kernels take it, or floats of ours in the same layout if they cannot take it. */
    private ArrayTensor buffer(Slot slot, TornadoNativeArray array, Tensor view) {
        if (array instanceof ShortArray shorts && slot.axes() == Slot.Axes.KEYS) {
            return new ArrayTensor(own.floats(0), shorts, view);
        }
        return new ArrayTensor(
                array instanceof FloatArray floats ? floats : own.floats(view.elements()), own.shorts(0), view);
    }

    private Step conversion(String name, Spec spec, ShortArray shorts, Function<IntArray, Step.Wiring> wiring) {
        IntArray launch = own.ints(LaunchBlock.ITEMS + 1L);
        launch.set(LaunchBlock.ITEMS, shorts.getSize());
        Step step = new Step(name, launch, context, spec).task(Copies.THREADS, 1, wiring.apply(launch));
        step.resize(Math.ceilDiv(shorts.getSize(), Copies.THREADS));
        return step;
    }
}
