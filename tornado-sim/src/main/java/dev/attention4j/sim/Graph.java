package dev.attention4j.sim;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;

/** The tasks and transfers of one task graph. */
public final class Graph {
    private final String name;
    private final List<Task> tasks = new ArrayList<>();
    private final List<Object> sentOnce = new ArrayList<>();
    private final List<Object> sentAlways = new ArrayList<>();
    private final List<Object> fetched = new ArrayList<>();
    private final List<Object> consumed = new ArrayList<>();
    private final List<Object> persisted = new ArrayList<>();
    private boolean hasRun;

    public Graph(String name) {
        this.name = name;
    }

    public String name() {
        return name;
    }

    public void add(String id, Object code, Object... arguments) {
        tasks.add(new Task(name + "." + id, code, List.of(arguments)));
    }

    public void send(int mode, Object... objects) {
        Collections.addAll(mode == DataTransferMode.EVERY_EXECUTION ? sentAlways : sentOnce, objects);
    }

    public void fetch(Object... objects) {
        Collections.addAll(fetched, objects);
    }

    public void consume(Object... objects) {
        Collections.addAll(consumed, objects);
    }

    public void persist(Object... objects) {
        Collections.addAll(persisted, objects);
    }

    /** Runs the graph. As in TornadoVM, it can consume only what the graph that ran last also kept. */
    public void execute(Optional<Graph> last, GridScheduler grids, DeviceMemory memory) {
        for (Object object : consumed) {
            if (last.filter(graph -> graph.consumed.contains(object) || graph.persisted.contains(object))
                    .isEmpty()) {
                throw new SimulationError(
                        "graph " + name + " consumes " + object + ", which the last graph did not keep");
            }
        }
        if (!hasRun) {
            sentOnce.forEach(memory::upload);
        }
        hasRun = true;
        sentAlways.forEach(memory::upload);
        tasks.forEach(task -> Launcher.launch(task, grids.get(task.id()), memory));
        fetched.forEach(memory::download);
    }

    Stream<Object> owned() {
        return Stream.of(sentOnce, sentAlways, fetched, persisted).flatMap(List::stream);
    }
}
