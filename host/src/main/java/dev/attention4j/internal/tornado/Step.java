package dev.attention4j.internal.tornado;

import dev.attention4j.AttentionException;
import dev.attention4j.kernels.tornado.LaunchBlock;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.WorkerGrid;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** One kernel, or two in a row, with their parameter block and their grids. A grid is a multiple of units of work. */
final class Step {
    /** Adds a kernel to a task graph under an id. */
    interface Wiring {
        void add(TaskGraph graph, String id);
    }

    private record Kernel(int threads, long groupsPerUnit, Wiring wiring, WorkerGrid grid) {}

    private final String name;
    private final IntArray launch;
    private final List<Object> constants;
    private final List<TornadoNativeArray> sent = new ArrayList<>();
    private final List<Kernel> kernels = new ArrayList<>();
    private final int[] counted = new int[2];

    /** @param constants the kernels' arguments that are no arrays */
    Step(String name, IntArray launch, Object... constants) {
        this.name = name;
        this.launch = launch;
        this.constants = List.of(constants);
        sent.add(launch);
    }

    /** Returns a grid of one work group. */
    static WorkerGrid grid(int threads) {
        WorkerGrid grid = new WorkerGrid1D(threads);
        grid.setLocalWork(threads, 1, 1);
        return grid;
    }

    Step task(int threads, long groupsPerUnit, Wiring wiring) {
        kernels.add(new Kernel(threads, groupsPerUnit, wiring, grid(threads)));
        return this;
    }

    /** Names arrays of this step's own that go to the device each time it runs. */
    Step sending(TornadoNativeArray... arrays) {
        Collections.addAll(sent, arrays);
        return this;
    }

    String name() {
        return name;
    }

    IntArray launch() {
        return launch;
    }

    int kernels() {
        return kernels.size();
    }

    List<TornadoNativeArray> sent() {
        return sent;
    }

    /** Sets the units of work of each kernel. */
    void resize(long... units) {
        for (int n = 0; n < units.length; n++) {
            Kernel kernel = kernels.get(n);
            long threads = units[n] * kernel.groupsPerUnit * kernel.threads;
            if (threads > Integer.MAX_VALUE) {
                throw new AttentionException(
                        "kernel " + name + " would need " + threads
                                + " threads, but TornadoVM counts them in an int; set a memory limit, to run in smaller chunks");
            }
            kernel.grid.setGlobalWork(threads, 1, 1);
            kernel.grid.setLocalWork(kernel.threads, 1, 1);
        }
    }

    /** Adds the kernels to a graph, with ids that start with a prefix, and their grids to its scheduler. */
    void addTo(TaskGraph graph, GridScheduler scheduler, String prefix, int transferMode) {
        graph.transferToDevice(DataTransferMode.FIRST_EXECUTION, constants.toArray());
        graph.transferToDevice(transferMode, sent.toArray());
        for (int n = 0; n < kernels.size(); n++) {
            String id = prefix + name + n;
            kernels.get(n).wiring.add(graph, id);
            scheduler.addWorkerGrid(graph.getTaskGraphName() + "." + id, kernels.get(n).grid);
        }
    }

    /** Has each execution of a graph bring the receipts back. */
    void fetchReceipts(TaskGraph graph) {
        graph.transferToHost(DataTransferMode.EVERY_EXECUTION, launch);
    }

    /** Returns whether every kernel has run since the last call. */
    boolean takeReceipts() {
        boolean all = true;
        for (int n = 0; n < kernels.size(); n++) {
            int count = launch.get(LaunchBlock.RECEIPTS + n);
            all &= count != counted[n];
            counted[n] = count;
        }
        return all;
    }

    void requireReceipts() {
        if (!takeReceipts()) {
            throw new AttentionException(
                    "kernel " + name + " did not run, and TornadoVM only logged why; the device may"
                            + " be out of memory, or short of registers for this tiling");
        }
    }
}
