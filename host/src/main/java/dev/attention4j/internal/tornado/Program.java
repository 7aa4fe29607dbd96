package dev.attention4j.internal.tornado;

import dev.attention4j.Counters;
import dev.attention4j.Engine;
import dev.attention4j.internal.events.Trace;
import dev.attention4j.kernels.tornado.Copies;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.ImmutableTaskGraph;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.TornadoExecutionResult;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.enums.ProfilerMode;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/**
 * One execution plan: buffers that stay on the device, and steps that work on them. TornadoVM moves data only as part of
 * a task graph, and hands buffers only from the graph that ran last to the next. So there is a graph that allocates all
 * buffers, one that uploads each input, and one for each step; and every graph takes over every buffer.
 */
final class Program implements AutoCloseable {
    /** A buffer that stays on the device, and whether the host ever writes to it. */
    record Resident(TornadoNativeArray array, boolean isInput) {}

    private final List<ImmutableTaskGraph> graphs = new ArrayList<>();
    private final IdentityHashMap<Object, Integer> graphOf = new IdentityHashMap<>();
    private final GridScheduler scheduler = new GridScheduler();

    private final TornadoCard card;
    private final List<Resident> residents;
    private final List<Step> steps;
    private final IntArray scratch;
    private final Object[] buffers;
    private final TornadoExecutionPlan plan;
    private TornadoExecutionResult last;
    private Counters counters = Counters.ZERO;
    private Optional<SequencedMap<String, Double>> profile = Optional.empty();

    /** Allocates the buffers, with the contents of their host arrays. A step compiles when it first runs. */
    Program(TornadoCard card, HostArrays arrays, List<Resident> residents, List<Step> steps) {
        this.card = card;
        this.residents = residents;
        this.steps = steps;
        scratch = arrays.ints(1);
        buffers = Stream.concat(Stream.of(scratch), residents.stream().map(Resident::array))
                .toArray();
        plan = TornadoThread.get("translate the kernels", () -> build());
        try {
            last = execute("allocate " + residents.size() + " buffers", 0);
        } catch (RuntimeException e) {
            close();
            throw e;
        }
        long own = steps.stream().mapToLong(step -> step.sent().size()).sum();
        long kernels = steps.stream().mapToLong(Step::kernels).sum();
        counters = new Counters(kernels, buffers.length + own, 0, 0);
    }

    /** Runs every graph once, so that nothing is left to compile or allocate. The steps must be set to do nothing. */
    void warmUp() {
        Trace trace = Trace.compiling();
        Counters cold = counters;
        residents.stream().filter(Resident::isInput).forEach(input -> upload(input.array));
        steps.forEach(this::run);
        counters = cold;
        trace.compiled(Engine.TORNADO, steps.stream().map(Step::name).toList());
    }

    /** Returns the milliseconds that the device spends on each step that an action runs. */
    SequencedMap<String, Double> profile(Runnable action) {
        SequencedMap<String, Double> times = new LinkedHashMap<>();
        profile = Optional.of(times);
        try {
            action.run();
            return times;
        } finally {
            profile = Optional.empty();
            TornadoThread.run("stop profiling", plan::withoutProfiler);
        }
    }

    /** Runs a step, and returns what TornadoVM generated for it, if this is its first run. */
    String print(Step step) {
        return TornadoThread.get(
                "compile " + step.name(),
                () -> Transcript.of(() ->
                        plan.withGraph(graphOf.get(step)).withPrintKernel().execute()));
    }

    void upload(TornadoNativeArray array) {
        Trace trace = Trace.copying();
        last = execute("upload", graphOf.get(array));
        trace.copied(card, true, bytes(array));
        count(bytes(array), 0);
    }

    void run(Step step) {
        execute(step);
        step.requireReceipts();
    }

    /** Runs a step, and leaves its receipts to the caller. */
    void execute(Step step) {
        profile.ifPresent(_ -> TornadoThread.run(
                "profile", () -> plan.withGraph(graphOf.get(step)).withProfiler(ProfilerMode.SILENT)));
        last = execute("run kernel " + step.name(), graphOf.get(step));
        profile.ifPresent(
                times -> times.merge(step.name(), last.getProfilerResult().getDeviceKernelTime() / 1e6, Double::sum));
        count(step.sent().stream().mapToLong(Program::bytes).sum(), bytes(step.launch()));
    }

    void download(TornadoNativeArray array) {
        Trace trace = Trace.copying();
        TornadoThread.run("download", () -> last.transferToHost(array));
        trace.copied(card, false, bytes(array));
        count(0, bytes(array));
    }

    Counters counters() {
        return counters;
    }

    /** Frees graph by graph, and skips those that upload: they would free their buffer a second time. */
    @Override
    public void close() {
        TornadoThread.run("free device memory", () -> {
            steps.forEach(step -> plan.withGraph(graphOf.get(step)).freeDeviceMemory());
            plan.withGraph(0).freeDeviceMemory();
        });
    }

    private TornadoExecutionPlan build() {
        graphs.add(idle(new TaskGraph("allocate").transferToDevice(DataTransferMode.EVERY_EXECUTION, buffers))
                .persistOnDevice(buffers)
                .snapshot());
        for (Resident resident : residents) {
            if (resident.isInput) {
                TaskGraph graph =
                        newGraph(resident.array).transferToDevice(DataTransferMode.EVERY_EXECUTION, resident.array);
                graphs.add(idle(graph).snapshot());
            }
        }
        for (Step step : steps) {
            TaskGraph graph = newGraph(step);
            step.addTo(graph, scheduler, "", DataTransferMode.EVERY_EXECUTION);
            step.fetchReceipts(graph);
            graphs.add(graph.snapshot());
        }
        var built = new TornadoExecutionPlan(graphs.toArray(ImmutableTaskGraph[]::new));
        built.withDevice(Sdk.device(card)).withGridScheduler(scheduler);
        return built;
    }

    private TaskGraph newGraph(Object purpose) {
        graphOf.put(purpose, graphs.size());
        return new TaskGraph("g" + graphs.size()).consumeFromDevice(buffers);
    }

    /**
     * The task takes no KernelContext, for which each graph would get a device buffer that it never frees. It has a grid,
     * without which the SPIR-V back end fails to launch it.
     */
    private TaskGraph idle(TaskGraph graph) {
        scheduler.addWorkerGrid(graph.getTaskGraphName() + ".idle", Step.grid(1));
        return graph.task("idle", Copies::idle, scratch);
    }

    /** A plan keeps the result of each of its executions, but {@code withGraph} gives a new view of it each time. */
    private TornadoExecutionResult execute(String doing, int graph) {
        return TornadoThread.get(doing, () -> plan.withGraph(graph).execute());
    }

    private void count(long uploaded, long downloaded) {
        counters = counters.plus(new Counters(0, 0, uploaded, downloaded));
    }

    private static long bytes(TornadoNativeArray array) {
        return array.getSegment().byteSize();
    }
}
