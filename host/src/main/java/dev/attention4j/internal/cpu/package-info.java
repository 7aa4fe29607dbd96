/**
 * The {@code cpu} engine. Start at {@link dev.attention4j.internal.cpu.ForwardWorker} and {@link
 * dev.attention4j.internal.cpu.BackwardWorker}, which are the two algorithms of FlashAttention-2.
 *
 * <p>A worker takes a block of query rows, cuts it into strips, and streams tiles of keys past them. Scores are kept
 * key by key, so each query has lanes of its own, and softmax never sums across a vector. All arithmetic is float32, on
 * scratch arrays, behind {@link dev.attention4j.internal.cpu.Kernels} or in the loops that {@link
 * dev.attention4j.internal.cpu.ProgramCode} generates for a score program.
 */
package dev.attention4j.internal.cpu;
