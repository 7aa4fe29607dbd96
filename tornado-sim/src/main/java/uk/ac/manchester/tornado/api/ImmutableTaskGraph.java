package uk.ac.manchester.tornado.api;

import dev.attention4j.sim.Graph;

/** A task graph that is ready for a plan. */
public class ImmutableTaskGraph {
    final Graph graph;

    ImmutableTaskGraph(Graph graph) {
        this.graph = graph;
    }
}
