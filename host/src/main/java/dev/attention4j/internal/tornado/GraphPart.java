package dev.attention4j.internal.tornado;

import dev.attention4j.AttentionException;
import dev.attention4j.Engine;
import dev.attention4j.internal.problem.Problem;

/** Attention as tasks in a caller's own task graph, on one engine, and on arrays of the types that it takes. */
public interface GraphPart {
    /** Sets TornadoVM's settings that the application has not set, if it has not been loaded yet. */
    static void configure() {
        TornadoSettings.apply();
    }

    Engine engine();

    void addForward();

    void addBackward();

    /** Makes later executions run another problem within the first one's capacity, on the same arrays. */
    void update(Problem problem);

    /** Throws {@link AttentionException} unless the tasks that are no Java kernels have run since the last call. */
    default void requireRan() {}
}
