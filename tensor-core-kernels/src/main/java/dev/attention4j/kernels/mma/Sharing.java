package dev.attention4j.kernels.mma;

import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Strips;

/**
 * How warps share a strip of queries, where a tile has fewer strips than warps. Each multiplies out the scores of some
 * keys, they pool these in shared memory, all do the same softmax, and each adds to some columns of the output. So a
 * wide head needs one pass over its keys, and few queries keep several warps busy.
 */
public record Sharing(Tiles tiles) {
    /** The warps that share each strip. */
    public int warps() {
        return Math.max(1, tiles.warps() * Fragment.SIZE / tiles.queries());
    }

    /** The rows that each warp holds. */
    int rows() {
        return tiles.queries() * warps() / tiles.warps();
    }

    /** Those of the pool. */
    int sharedBytes() {
        return warps() == 1 ? 0 : tiles.queries() * tiles.keys() * Float.BYTES;
    }

    Strips strips(Ptx ptx) {
        return warps() == 1
                ? Strips.of(ptx, tiles.queries())
                : new Strips(ptx.thread().div(Ptx.WARP * warps()).times(Fragment.SIZE), 1, Fragment.SIZE);
    }

    /** Where this warp's share of so many keys or columns starts. */
    I32 first(Ptx ptx, int all) {
        return ptx.thread().div(Ptx.WARP).rem(warps()).times(all / warps());
    }

    /** Returns the scores of all keys, given this warp's. A barrier must lie between one call and the next. */
    Accumulator pooled(Accumulator own, Shared pool) {
        if (warps() == 1) {
            return own;
        }
        Ptx ptx = pool.base().ptx();
        int columnBytes = Fragment.SIZE * Float.BYTES;
        Shared strip = pool.plus(own.strips().top().times(tiles.keys() * Float.BYTES))
                .plus(ptx.lane().times(SharedTile.CHUNK_BYTES));
        Shared share = strip.plus(first(ptx, tiles.keys()).times(columnBytes));
        for (int group = 0; group < own.columns() / 8; group++) {
            share.plus(8 * group * columnBytes).store(SharedTile.CHUNK_BYTES, own.group(0, group));
        }
        ptx.barrier();
        var all = new Accumulator(own.strips(), tiles.keys());
        for (int group = 0; group < all.columns() / 8; group++) {
            I32[] words = strip.plus(8 * group * columnBytes).load(SharedTile.CHUNK_BYTES);
            for (int n = 0; n < words.length; n++) {
                all.group(0, group)[n].set(words[n].asFloat());
            }
        }
        return all;
    }
}
