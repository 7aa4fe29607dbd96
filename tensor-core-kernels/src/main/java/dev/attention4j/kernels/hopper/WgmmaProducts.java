package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.ptx.Descriptor;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Warpgroup;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/**
 * One warpgroup's use of the tensor cores. The warpgroups of a block take turns to start products, so that one's run
 * while the others work on their scores. Products end in the order of their start, which is tracked as the kernel is
 * built: so a branch awaits what it starts, and others only by {@link #awaitInBranch}.
 */
final class WgmmaProducts {
    /** A product that has not been awaited: its registers, and what is to follow its end. */
    private record Running(List<Object> registers, List<Runnable> sequels) {}

    private final Warpgroup group;
    private final Element type;
    private final TileShape shape;
    private final I32 index;
    private final List<Running> running = new ArrayList<>();

    WgmmaProducts(Ptx ptx, Element type, TileShape shape) {
        this.group = new Warpgroup(ptx);
        this.type = type;
        this.shape = shape;
        this.index = ptx.warp().div(Warpgroup.WARPS).minus(1);
    }

    /** This warpgroup's number among the workers, which follow the one that loads. */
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
        NamedBarriers.TURN.of(index).sync();
    }

    void endTurn() {
        NamedBarriers.TURN
                .of(index.ne(shape.groups() - 1).select(index.plus(1), 0))
                .arrive();
    }

    /** Starts {@code sums = left · rightᵀ}, as Q·Kᵀ, with this warpgroup's rows of the left tile. */
    void setTransposed(Accumulator sums, SharedTile left, SharedTile right) {
        Descriptor lefts = Descriptor.of(left.origin().plus(top().times(SharedTile.ROW_BYTES)), 0, false);
        Descriptor rights = Descriptor.of(right.origin(), 0, false);
        start(
                List.of(sums),
                right.columns(),
                depth -> group.multiply(
                        type, registers(sums), along(lefts, left, depth), along(rights, right, depth), depth > 0));
    }

    /** The same, with a left factor in registers. */
    void setTransposed(Accumulator sums, Rounded left, SharedTile right) {
        Descriptor rights = Descriptor.of(right.origin(), 0, false);
        start(
                List.of(sums, left),
                right.columns(),
                depth -> group.multiply(
                        type, registers(sums), left.from(depth), along(rights, right, depth), depth > 0));
    }

    /** Starts {@code sums += left · right}, as P·V. */
    void add(Accumulator sums, Rounded left, SharedTile right) {
        Descriptor rights = byRows(right);
        start(
                List.of(sums, left),
                right.rows(),
                depth -> group.multiply(type, registers(sums), left.from(depth), down(rights, depth), true));
    }

    /** The same, with a left factor of 64 rows in shared memory. */
    void add(Accumulator sums, SharedTile left, SharedTile right) {
        Descriptor lefts = Descriptor.of(left.origin(), 0, false);
        Descriptor rights = byRows(right);
        start(
                List.of(sums),
                right.rows(),
                depth -> group.multiply(type, registers(sums), along(lefts, left, depth), down(rights, depth), true));
    }

    /** Starts {@code sums = leftᵀ · right}, as dS·K from dSᵀ, with one panel of each tile. */
    void setFromPanels(Accumulator sums, SharedTile left, SharedTile right) {
        Descriptor lefts = byRows(left);
        Descriptor rights = byRows(right);
        start(
                List.of(sums),
                right.rows(),
                depth -> group.multiply(type, registers(sums), down(lefts, depth), down(rights, depth), depth > 0));
    }

    /** Has an action follow the end of the product that was started last. */
    void afterwards(Runnable sequel) {
        running.getLast().sequels.add(sequel);
    }

    /** Waits until no product uses an {@link Accumulator} or a {@link Rounded}. */
    void await(Object registers) {
        int ended = count(registers);
        for (int n = 0; n < ended; n++) {
            Running oldest = running.removeFirst();
            if (!oldest.sequels.isEmpty() || n == ended - 1) {
                group.awaitProducts(running.size());
                oldest.sequels.forEach(Runnable::run);
            }
        }
    }

    /** The same, after work that is to overlap with the products. */
    void awaitOnlyNow(Object registers) {
        if (count(registers) > 0) {
            group.keepOrder();
            await(registers);
        }
    }

    /** The same within a branch, which leaves the sequels to a later wait. */
    void awaitInBranch(Object registers) {
        if (count(registers) > 0) {
            group.keepOrder();
            group.awaitProducts(running.size() - count(registers));
        }
    }

    void awaitAll() {
        if (!running.isEmpty()) {
            await(running.getLast().registers.getFirst());
        }
    }

    /** The products up to the last that uses some registers. */
    private int count(Object registers) {
        return 1
                + running.stream()
                        .map(product -> product.registers.contains(registers))
                        .toList()
                        .lastIndexOf(true);
    }

    private void start(List<Object> registers, int depth, IntConsumer step) {
        group.startProduct(() -> Rounded.slices(depth).forEach(step));
        running.add(new Running(registers, new ArrayList<>()));
    }

    private static Descriptor byRows(SharedTile tile) {
        return Descriptor.of(tile.origin(), tile.rows() * SharedTile.ROW_BYTES, true);
    }

    private static Descriptor down(Descriptor start, int row) {
        return start.plus(row * SharedTile.ROW_BYTES);
    }

    private static Descriptor along(Descriptor start, SharedTile tile, int column) {
        return down(start, column / SharedTile.PANEL * tile.rows()).plus(column % SharedTile.PANEL * 2);
    }

    private static F32[] registers(Accumulator sums) {
        return IntStream.range(0, sums.columns() / 8)
                .mapToObj(group -> sums.group(0, group))
                .flatMap(Arrays::stream)
                .toArray(F32[]::new);
    }
}
