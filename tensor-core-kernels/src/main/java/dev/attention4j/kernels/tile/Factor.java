package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.Fragment;

/** One side of a matrix product, which gives out 16×16 fragments. */
@FunctionalInterface
public interface Factor {
    /**
     * Returns one fragment.
     *
     * @param outer the strip of a left factor, or the group of 16 columns of a right one
     * @param step the group of 16 along the axis that is summed
     */
    Fragment at(int outer, int step);

    /** Fetches all fragments now, and keeps them in registers. */
    default Factor held(int outers, int depth) {
        Fragment[][] fragments = new Fragment[outers][Math.ceilDiv(depth, Fragment.SIZE)];
        for (int step = 0; step < fragments[0].length; step++) {
            for (int outer = 0; outer < outers; outer++) {
                fragments[outer][step] = at(outer, step);
            }
        }
        return (outer, step) -> fragments[outer][step];
    }

    /** Overwrites fragments that are {@link #held}, as a loop or a branch must. */
    default void set(Factor values, int outers, int depth) {
        for (int step = 0; step * Fragment.SIZE < depth; step++) {
            for (int outer = 0; outer < outers; outer++) {
                at(outer, step).set(values.at(outer, step));
            }
        }
    }
}
