package dev.attention4j.internal.tornado;

import dev.attention4j.AttentionException;
import dev.attention4j.internal.base.Checks;
import java.util.ArrayList;
import java.util.List;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.common.TornadoFunctions;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** The place in a caller's task graph where attention's tasks go, and the terms on which data crosses for them. */
public final class GraphSite {
    private final TaskGraph graph;
    private final GridScheduler scheduler;
    private final String id;
    private final int mode;
    private final boolean isChecked;
    private final List<Step> steps = new ArrayList<>();

    /**
     * @param changes whether the host may change inputs between executions, so that each must send them
     * @param isChecked whether each execution brings the kernels' receipts back
     */
    public GraphSite(TaskGraph graph, GridScheduler scheduler, String id, boolean changes, boolean isChecked) {
        this.graph = graph;
        this.scheduler = scheduler;
        this.id = id;
        this.mode = changes ? DataTransferMode.EVERY_EXECUTION : DataTransferMode.FIRST_EXECUTION;
        this.isChecked = isChecked;
    }

    /** Names arrays of ours. Closing a plan frees only those that its graphs name in a transfer. */
    public void keep(TornadoNativeArray... arrays) {
        graph.transferToDevice(DataTransferMode.FIRST_EXECUTION, (Object[]) arrays);
    }

    /** Names arrays of ours that hold inputs from the host. */
    public void send(TornadoNativeArray... arrays) {
        graph.transferToDevice(mode, (Object[]) arrays);
    }

    public <T> void addLibraryTask(String suffix, TornadoFunctions.LibraryTask1<T> describe, T argument) {
        graph.libraryTask(id + suffix, describe, argument);
    }

    /** Throws {@link AttentionException} unless every Java kernel has run since the last call. */
    public void requireRan() {
        Checks.requireState(isChecked, "the task was made without receipts, so nothing tells whether it ran");
        steps.forEach(Step::requireReceipts);
    }

    void add(Step step) {
        steps.add(step);
        step.addTo(graph, scheduler, id + "_", mode);
        if (isChecked) {
            step.fetchReceipts(graph);
        }
    }
}
