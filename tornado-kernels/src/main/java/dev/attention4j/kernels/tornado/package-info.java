/**
 * Attention as Java methods that TornadoVM compiles. Start with {@link dev.attention4j.kernels.tornado.RowForward}, which
 * states the algorithm, and then {@link dev.attention4j.kernels.tornado.TiledForward}.
 *
 * <p>The small objects here never exist on a device: the compiler inlines every call and turns their fields into
 * registers. Its limits, which docs/tornado.md lists, explain the long parameter lists: a local-memory array or a
 * {@link dev.attention4j.kernels.tornado.Spec} works as a parameter, but not in a field.
 */
package dev.attention4j.kernels.tornado;
