package dev.attention4j.sim;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.WorkerGrid;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/**
 * Runs a kernel over its grid twice from the same memory, the second time with all groups and threads in reverse order.
 * Results that differ in any bit are a race.
 *
 * <p>Two system properties inject faults into the tasks whose id contains their value: {@code tornado.sim.failCompile}
 * throws, and {@code tornado.sim.failLaunch} skips the launch without a word, as TornadoVM does when one fails.
 */
final class Launcher {
    private Launcher() {}

    static void launch(Task task, WorkerGrid grid, DeviceMemory memory) {
        if (isChosen(task, "tornado.sim.failCompile")) {
            throw new SimulationError("unable to compile task " + task.id());
        }
        if (isChosen(task, "tornado.sim.failLaunch")) {
            return;
        }
        if (!task.usesContext()) {
            task.call(memory::onDevice);
            return;
        }
        if (grid == null || grid.getLocalWork() == null || grid.getGlobalWork()[0] % grid.getLocalWork()[0] != 0) {
            throw new SimulationError("task " + task.id() + " needs a grid of whole work groups");
        }
        List<MemorySegment> buffers = task.arguments().stream()
                .filter(TornadoNativeArray.class::isInstance)
                .map(array -> memory.twin((TornadoNativeArray) array).getSegment())
                .toList();
        List<MemorySegment> before = copies(buffers);
        run(task, grid, memory, false);
        List<MemorySegment> first = copies(buffers);
        IntStream.range(0, buffers.size()).forEach(n -> buffers.get(n).copyFrom(before.get(n)));
        run(task, grid, memory, true);
        for (int n = 0; n < buffers.size(); n++) {
            long at = buffers.get(n).mismatch(first.get(n));
            if (at >= 0) {
                throw new SimulationError("race in task " + task.id() + ": byte " + at + " of array " + n
                        + " depends on the order of the threads");
            }
        }
    }

    private static void run(Task task, WorkerGrid grid, DeviceMemory memory, boolean reversed) {
        int size = (int) grid.getLocalWork()[0];
        int groups = (int) (grid.getGlobalWork()[0] / size);
        for (int n = 0; n < groups; n++) {
            new WorkGroup(reversed ? groups - 1 - n : n, size, reversed)
                    .run(member -> task.call(argument ->
                            argument instanceof KernelContext ? new KernelContext(member) : memory.onDevice(argument)));
        }
    }

    private static List<MemorySegment> copies(List<MemorySegment> segments) {
        return segments.stream()
                .map(segment -> MemorySegment.ofArray(segment.toArray(ValueLayout.JAVA_BYTE)))
                .toList();
    }

    private static boolean isChosen(Task task, String property) {
        String part = System.getProperty(property);
        return part != null && task.id().contains(part);
    }
}
