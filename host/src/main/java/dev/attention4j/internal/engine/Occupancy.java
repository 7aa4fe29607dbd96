package dev.attention4j.internal.engine;

/**
 * How a compiled kernel fills a GPU.
 *
 * @param registers those of one thread
 * @param share the resident threads over the most that the device holds, from 0 to 1
 */
public record Occupancy(int registers, double share) {}
