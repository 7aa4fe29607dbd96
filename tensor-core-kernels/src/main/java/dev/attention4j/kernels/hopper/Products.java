package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.ptx.Descriptor;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Warpgroup;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;
import java.util.Arrays;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/**
 * One warpgroup's use of the tensor cores. The warpgroups of a block take turns, so that one's products run while the
 * others work on their scores. Products end in the order in which they were started.
 */
final class Products {
    private final Warpgroup group;
    private final Element type;
    private final Shape shape;
    private final I32 index;

    Products(Block block) {
        this.group = new Warpgroup(block.ptx());
        this.type = block.variant().type();
        this.shape = block.shape();
        this.index = block.ptx().warp().div(Warpgroup.WARPS).minus(1);
    }

    /** This warpgroup's number among the workers. */
    I32 index() {
        return index;
    }

    /** The first of this warpgroup's rows in the block's tile. */
    I32 top() {
        return index.times(Warpgroup.ROWS);
    }

    /** Gives the first turn to the first warpgroup, and takes back the one that is left over. */
    void inTurns(Runnable work) {
        group.ptx().when(index.eq(shape.groups() - 1), this::endTurn);
        work.run();
        group.ptx().when(index.eq(0), this::awaitTurn);
    }

    void awaitTurn() {
        if (!shape.knob(1)) group.meet(index.plus(1), 2);
    }

    void endTurn() {
        if (!shape.knob(1)) group.pass(index.eq(shape.groups() - 1).not().select(index.plus(2), 1), 2);
    }

    /** Starts {@code sums = left · rightᵀ}, as Q·Kᵀ, with this warpgroup's rows of the left tile. */
    void setTransposed(Accumulator sums, SharedTile left, SharedTile right) {
        Descriptor lefts = Descriptor.of(left.origin().plus(top().times(SharedTile.ROW_BYTES)), 0, false);
        Descriptor rights = Descriptor.of(right.origin(), 0, false);
        start(right.columns(), depth ->
                group.multiply(type, registers(sums), along(lefts, left, depth), along(rights, right, depth), depth > 0));
    }

    /** The same, with a left factor in registers. */
    void setTransposed(Accumulator sums, Rounded left, SharedTile right) {
        Descriptor rights = Descriptor.of(right.origin(), 0, false);
        start(right.columns(), depth -> group.multiply(
                type, registers(sums), left.at(0, depth / Fragment.SIZE), along(rights, right, depth), depth > 0));
    }

    /** Starts {@code sums += left · right}, as P·V. */
    void add(Accumulator sums, Rounded left, SharedTile right) {
        Descriptor rights = Descriptor.of(right.origin(), right.rows() * SharedTile.ROW_BYTES, true);
        start(right.rows(), depth -> group.multiply(
                type, registers(sums), left.at(0, depth / Fragment.SIZE), rights.plus(depth * SharedTile.ROW_BYTES), true));
    }

    /** Starts {@code sums = leftᵀ · right}, as dS·K from dSᵀ, with one panel of each tile. */
    void setFromPanels(Accumulator sums, SharedTile left, SharedTile right) {
        Descriptor lefts = Descriptor.of(left.origin(), left.rows() * SharedTile.ROW_BYTES, true);
        Descriptor rights = Descriptor.of(right.origin(), right.rows() * SharedTile.ROW_BYTES, true);
        start(right.rows(), depth -> {
            int down = depth * SharedTile.ROW_BYTES;
            group.multiply(type, registers(sums), lefts.plus(down), rights.plus(down), depth > 0);
        });
    }

    /** Waits until all but the {@code newest} products are done. */
    void await(int newest) {
        group.awaitProducts(newest);
    }

    private void start(int depth, IntConsumer step) {
        group.startProduct(() -> IntStream.iterate(0, done -> done < depth, done -> done + Fragment.SIZE).forEach(step));
    }

    private static Descriptor along(Descriptor start, SharedTile tile, int column) {
        return start.plus(column / SharedTile.PANEL * tile.rows() * SharedTile.ROW_BYTES + column % SharedTile.PANEL * 2);
    }

    private static F32[] registers(Accumulator sums) {
        return IntStream.range(0, sums.columns() / 8)
                .mapToObj(group -> sums.group(0, group))
                .flatMap(Arrays::stream)
                .toArray(F32[]::new);
    }
}
