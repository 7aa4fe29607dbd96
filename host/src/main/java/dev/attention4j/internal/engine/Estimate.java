package dev.attention4j.internal.engine;

/**
 * What a tiling is expected to cost, before anything is compiled.
 *
 * @param threadBlock the part of a tile that one thread, or one warp, holds in registers, such as {@code 8x8}
 * @param localBytes the local memory of a work group, or the scratch memory of a worker
 * @param seconds a rough model's time for forward, good for ranking tilings
 */
public record Estimate(String threadBlock, long localBytes, double seconds) {}
