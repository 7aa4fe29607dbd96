package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.ptx.Warpgroup;

/**
 * The tile of scores that a block works on at a time.
 *
 * @param rows the queries, or keys, that the block owns: 64 for each warpgroup
 * @param columns the keys, or queries, that pass by in one step
 */
public record Shape(int rows, int columns, int knobs) {
    public int groups() {
        return rows / Warpgroup.ROWS;
    }

    /** The warps that compute; one more warpgroup feeds them. */
    int consumerWarps() {
        return groups() * Warpgroup.WARPS;
    }

    public int threads() {
        return (groups() + 1) * Warpgroup.THREADS;
    }

    boolean knob(int bit) {
        return (knobs & bit) != 0;
    }
}
