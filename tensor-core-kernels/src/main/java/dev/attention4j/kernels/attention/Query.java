package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.I32;

/**
 * One row of q.
 *
 * @param index counted within the sequence; it may lie past the end
 */
public record Query(I32 head, I32 index) {}
