/**
 * Runs task graphs on the JVM, behind the few TornadoVM types that attention4j calls. It keeps device buffers apart from
 * host buffers, poisons what was never written, and reports bad indices, races and divergent barriers. It compiles
 * nothing, so it proves nothing about TornadoVM.
 */
package dev.attention4j.sim;
