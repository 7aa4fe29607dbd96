package dev.attention4j.kernels.ptx;

/**
 * A finished kernel and what its launch needs.
 *
 * @param name the entry point in {@code text}
 * @param text a PTX module
 * @param threads threads in a block
 * @param sharedBytes dynamic shared memory of a block
 */
public record Kernel(String name, String text, int threads, int sharedBytes) {}
