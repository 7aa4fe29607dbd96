package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.QuerySums;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.ptx.TensorMap;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Strips;

/**
 * A {@link KeyWorker} that also adds its keys' share to dQ, in an order that does not repeat. The two warpgroups pool
 * their dSᵀ in shared memory; each multiplies out one half of dS·K, 64 by 64, and has the copy engine add it to the
 * {@link QuerySums}. For want of registers, sums and scores take a turn each.
 */
final class FusedWorker extends KeyWorker {
    private static final int HALF = SharedTile.PANEL;
    private static final int VECTOR = 4;

    /** A warp's part of dQ. */
    private static final int PART_BYTES = Fragment.SIZE * HALF * Float.BYTES;

    private final SharedTile pool;
    private final Accumulator part;
    private final I32 firstQuery;
    private final I32 firstColumn;

    FusedWorker(ThreadBlock block) {
        super(block);
        boolean splitsQueries = shape.columns() > HALF;
        pool = new SharedTile(ptx.sharedMemory(), shape.rows(), shape.columns());
        firstQuery = splitsQueries ? products.top() : ptx.of(0);
        firstColumn = splitsQueries ? ptx.of(0) : products.top();
        part = new Accumulator(new Strips(strip.top().rem(HALF).plus(firstQuery), 1, Fragment.SIZE), HALF);
    }

    static int sharedBytes(TileShape shape) {
        return SharedTile.bytes(shape.rows(), shape.columns()) + shape.workerWarps() * PART_BYTES;
    }

    @Override
    void takeTurn(Turn turn) {
        turn.ifSums(() -> {
            pool.writeFragments(scoreGradient, strip);
            TensorMap.publishWrites(ptx);
            NamedBarriers.POOLED.of(products.index()).arrive();
            products.awaitTurn();
            startSums();
            NamedBarriers.POOLED.of(other()).sync();
            products.setFromPanels(part, panel(pool, firstQuery), panel(residentOfSums(Operand.K), firstColumn));
            products.afterwards(
                    () -> NamedBarriers.POOL_READ.of(products.index()).arrive());
            products.endTurn();
            addPart();
        });
        turn.ifScores(() -> {
            awaitQueries();
            products.awaitTurn();
            startScores();
            products.endTurn();
        });
        // The pool and K are written next.
        turn.ifSums(NamedBarriers.POOL_READ.of(other())::sync);
    }

    /** Each warp lays its strip out as the sums lie. */
    private void addPart() {
        SequenceInfo sequence = jobOfSums().sequence();
        Shared strips = pool.end().plus(strip.top().times(PART_BYTES / Fragment.SIZE));
        Shared own = strips.plus(ptx.lane().times(VECTOR * Float.BYTES));
        I32 query = step.start().plus(part.strips().top());
        Global sums = new QuerySums(sequence, step.head(), VECTOR).strip(query, firstColumn);
        TensorMap.awaitStores(ptx);
        products.await(part);
        for (int group = 0; group < HALF / 8; group++) {
            own.plus(group * Ptx.WARP * VECTOR * Float.BYTES).store(VECTOR * Float.BYTES, part.group(0, group));
        }
        TensorMap.publishWrites(ptx);
        ptx.when(query.lt(sequence.queryLength()), () -> TensorMap.addFloats(strips, sums, PART_BYTES));
        TensorMap.commitStores(ptx);
    }

    private I32 other() {
        return products.index().xor(1);
    }

    private static SharedTile panel(SharedTile tile, I32 column) {
        return new SharedTile(tile.origin().plus(column.times(2 * tile.rows())), tile.rows(), HALF);
    }
}
