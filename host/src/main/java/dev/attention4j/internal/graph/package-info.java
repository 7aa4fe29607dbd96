/** Chooses the engine of a task in a TornadoVM graph, and runs the tensor-core engine there as a library task. */
package dev.attention4j.internal.graph;
