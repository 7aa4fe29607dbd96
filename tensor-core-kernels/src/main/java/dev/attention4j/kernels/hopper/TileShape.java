package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.ptx.Warpgroup;

/**
 * The tile of scores that a block works on at a time.
 *
 * @param rows the queries, or keys, that the block owns: 64 for each of two to four warpgroups
 * @param columns the keys, or queries, that pass by in one step: a multiple of 16, and of 32 under a mask
 */
public record TileShape(int rows, int columns) {
    /** The warpgroups that compute; one more feeds them. */
    int groups() {
        return rows / Warpgroup.ROWS;
    }

    int workerWarps() {
        return groups() * Warpgroup.WARPS;
    }

    public int threads() {
        return (groups() + 1) * Warpgroup.THREADS;
    }
}
