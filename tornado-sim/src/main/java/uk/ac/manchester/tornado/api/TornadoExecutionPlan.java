package uk.ac.manchester.tornado.api;

import dev.attention4j.sim.DeviceMemory;
import dev.attention4j.sim.Graph;
import dev.attention4j.sim.SimulationError;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.ProfilerMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;

/** Task graphs that share device memory. */
public class TornadoExecutionPlan implements AutoCloseable {
    private final List<Graph> graphs;
    private final DeviceMemory memory = new DeviceMemory();
    private List<Graph> selected;
    private Optional<Graph> last = Optional.empty();
    private GridScheduler grids = new GridScheduler();
    private boolean printsKernels;
    private boolean profiles;

    public TornadoExecutionPlan(ImmutableTaskGraph... graphs) {
        this.graphs = Arrays.stream(graphs).map(immutable -> immutable.graph).toList();
        selected = this.graphs;
    }

    public TornadoExecutionPlan withGraph(int index) {
        selected = List.of(graphs.get(index));
        return this;
    }

    public TornadoExecutionPlan withDevice(TornadoDevice device) {
        return this;
    }

    public TornadoExecutionPlan withGridScheduler(GridScheduler scheduler) {
        grids = scheduler;
        return this;
    }

    public TornadoExecutionPlan withCUDAGraph() {
        throw new SimulationError("a CUDA graph needs the CUDA back end");
    }

    public TornadoExecutionPlan withPrintKernel() {
        printsKernels = true;
        return this;
    }

    public TornadoExecutionPlan withProfiler(ProfilerMode mode) {
        profiles = true;
        return this;
    }

    public TornadoExecutionPlan withoutProfiler() {
        profiles = false;
        return this;
    }

    public TornadoExecutionResult execute() {
        long start = System.nanoTime();
        for (Graph graph : selected) {
            if (printsKernels) {
                System.out.println("// graph " + graph.name() + " runs as Java");
            }
            graph.execute(last, grids, memory);
            last = Optional.of(graph);
        }
        return new TornadoExecutionResult(memory, new TornadoProfilerResult(profiles ? System.nanoTime() - start : 0));
    }

    public TornadoExecutionPlan freeDeviceMemory() {
        selected.forEach(memory::free);
        return this;
    }

    @Override
    public void close() throws TornadoExecutionPlanException {
        freeDeviceMemory();
    }
}
