package dev.attention4j.kernels.ptx;

/**
 * A finished kernel and what its launch needs.
 *
 * @param name the entry point in {@code text}
 * @param text a PTX module
 * @param threads threads in a block
 * @param sharedBytes dynamic shared memory of a block
 * @param startsEarly whether to launch it before the kernel ahead of it has ended, for which it then waits by itself
 */
public record Kernel(String name, String text, int threads, int sharedBytes, boolean startsEarly) {}
