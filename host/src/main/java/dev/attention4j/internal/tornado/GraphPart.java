package dev.attention4j.internal.tornado;

import dev.attention4j.AttentionException;
import dev.attention4j.Engine;
import dev.attention4j.internal.problem.Problem;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.TaskGraph;

/** Attention as tasks in a caller's own task graph, on one engine. */
public interface GraphPart {
    /** Sets TornadoVM's settings that the application has not set, if it has not been loaded yet. */
    static void configure() {
        TornadoSettings.apply();
    }

    Engine engine();

    void addTo(TaskGraph graph, GridScheduler scheduler, String id);

    /** Makes later executions run another problem within the first one's capacity, on the same arrays. */
    void update(Problem problem);

    /** Throws {@link AttentionException} unless every task has run since the last call. */
    void requireRan();
}
