package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.QuerySums;
import dev.attention4j.kernels.attention.Sequence;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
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
    private static final int HALF = SharedTile.PANEL;

    /** A warp's part of dQ. */
    private static final int STRIP_BYTES = Fragment.SIZE * HALF * Float.BYTES;

    private final Ptx ptx;
    private final Shape shape;
    private final Products products;
    private final Accumulator part;

    QueryShare(Block block, Products products) {
        this.ptx = block.ptx();
        this.shape = block.shape();
        this.products = products;
        I32 top = ptx.warp().rem(Warpgroup.WARPS).times(Fragment.SIZE).plus(firstQuery());
        this.part = new Accumulator(new Strips(top, 1, Fragment.SIZE), HALF);
    }

    static int sharedBytes(Shape shape) {
        return poolBytes(shape) + (shape.knob(512) ? 0 : shape.consumerWarps() * STRIP_BYTES);
    }

    private static int poolBytes(Shape shape) {
        return SharedTile.bytes(shape.rows(), shape.columns());
    }

    void contribute(Rounded scoreGradient, Strips strip) {
        pool().writeFragments(scoreGradient, strip);
        TensorMap.publishWrites(ptx);
        Meeting.POOLED.of(products.index()).pass();
    }

    /** In a turn, which the whole warpgroup has awaited since it contributed. */
    void multiply(SharedTile k) {
        Meeting.POOLED.of(products.index().xor(1)).meet();
        products.setFromPanels(part, panel(pool(), firstQuery()), panel(k, firstColumn()));
        products.afterwards(() -> Meeting.POOL_READ.of(products.index()).pass());
    }

    /** Each warp lays its strip out as the sums lie, and has the copy engine add it. */
    void add(Sequence sequence, Step step) {
        var sums = new QuerySums(sequence, step.head(), 4);
        if (shape.knob(512)) {
            products.await(part);
            sums.add(part, step.start(), firstColumn());
            return;
        }
        Shared strip = ptx.sharedMemory().plus(poolBytes(shape)).plus(ptx.warp().minus(Warpgroup.WARPS).times(STRIP_BYTES));
        I32 query = step.start().plus(part.strips().top());
        Global target = sums.strip(query, firstColumn());
        TensorMap.awaitStores(ptx);
        products.await(part);
        Shared own = strip.plus(ptx.lane().times(4 * Float.BYTES));
        for (int group = 0; group < HALF / 8; group++) {
            own.plus(group * Ptx.WARP * 4 * Float.BYTES).store(4 * Float.BYTES, part.group(0, group));
        }
        TensorMap.publishWrites(ptx);
        ptx.when(query.lt(sequence.queryLength()), () -> TensorMap.addFloats(strip, target, STRIP_BYTES));
    }

    /** Waits until the other warpgroup's product, too, has done with the pool and with K. */
    void awaitOther() {
        Meeting.POOL_READ.of(products.index().xor(1)).meet();
    }

    private SharedTile pool() {
        return new SharedTile(ptx.sharedMemory(), shape.rows(), shape.columns());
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
