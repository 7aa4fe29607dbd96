package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.QuerySums;
import dev.attention4j.kernels.attention.Sequence;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.TensorMap;
import dev.attention4j.kernels.ptx.Warpgroup;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Strips;

/**
 * What a tile of keys adds to dQ, atomically. The two warpgroups pool their dS in shared memory; then each multiplies
 * out one half of dS·K, 64 by 64, and adds it to the {@link QuerySums}.
 */
final class QueryShare {
    /** Named barriers after those of the turns: one for each warpgroup's dS, and one for both warpgroups. */
    private static final int POOLED = 3;

    private static final int DONE = 5;
    private static final int HALF = SharedTile.PANEL;

    private final Ptx ptx;
    private final Shape shape;
    private final Products products;
    private final Warpgroup group;
    private final Accumulator part;

    /** Which of two pools is in use: the other warpgroup may still read the last one. */
    private final I32 pool;

    QueryShare(Block block, Products products) {
        this.ptx = block.ptx();
        this.shape = block.shape();
        this.products = products;
        this.group = new Warpgroup(ptx);
        I32 top = ptx.warp().rem(Warpgroup.WARPS).times(Fragment.SIZE).plus(firstQuery());
        this.part = new Accumulator(new Strips(top, 1, Fragment.SIZE), HALF);
        this.pool = ptx.of(0);
    }

    static int sharedBytes(Shape shape) {
        return 2 * SharedTile.bytes(shape.rows(), shape.columns());
    }

    void contribute(Rounded scoreGradient, Strips strip) {
        pool().writeFragments(scoreGradient, strip);
        TensorMap.publishWrites(ptx);
        group.pass(products.index().plus(POOLED), 2);
    }

    /** In a turn, which the whole warpgroup has awaited since it contributed. */
    void multiply(SharedTile k) {
        group.meet(products.index().xor(1).plus(POOLED), 2);
        products.setFromPanels(part, panel(pool(), firstQuery()), panel(k, firstColumn()));
        pool.set(pool.xor(1));
    }

    /** Once the product is done. */
    void add(Sequence sequence, Step step) {
        new QuerySums(sequence, step.head(), 4).add(part, step.start(), firstColumn());
    }

    /** Waits until neither warpgroup reads K any more. */
    void finishJob() {
        group.meet(ptx.of(DONE), 2);
    }

    private SharedTile pool() {
        return new SharedTile(ptx.sharedMemory().plus(pool.times(sharedBytes(shape) / 2)), shape.rows(), shape.columns());
    }

    private I32 firstQuery() {
        return shape.columns() > HALF ? products.top() : ptx.of(0);
    }

    private I32 firstColumn() {
        return shape.columns() > HALF ? ptx.of(0) : products.top();
    }

    private static SharedTile panel(SharedTile tile, I32 column) {
        return new SharedTile(tile.origin().plus(column.times(2 * tile.rows())), tile.rows(), HALF);
    }
}
