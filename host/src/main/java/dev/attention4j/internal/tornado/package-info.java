/**
 * The {@code tornado} engine. {@link dev.attention4j.internal.tornado.TornadoBackend} loads without TornadoVM; the classes
 * that name its types are touched only once it has been found.
 */
package dev.attention4j.internal.tornado;
