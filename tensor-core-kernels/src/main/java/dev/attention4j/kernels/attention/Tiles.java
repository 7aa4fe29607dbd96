package dev.attention4j.kernels.attention;

/**
 * How a kernel cuts up the scores.
 *
 * @param queries the queries in a tile
 * @param keys the keys in a tile
 * @param warps the warps of a block
 * @param stages the tiles of each streamed tensor that shared memory holds
 */
public record Tiles(int queries, int keys, int warps, int stages) {}
