package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Factor;
import java.util.List;
import java.util.stream.IntStream;

/** A warp's strip of 16-bit elements in registers of its own, so that it can be set in a loop or a branch. */
final class Rounded implements Factor {
    private final Ptx ptx;
    private final List<Fragment> fragments;

    /** Zeros. */
    Rounded(Ptx ptx, int columns) {
        this.ptx = ptx;
        this.fragments = slices(columns)
                .mapToObj(_ -> new Fragment(ptx.of(0), ptx.of(0), ptx.of(0), ptx.of(0)))
                .toList();
    }

    /** The first column of each fragment. */
    static IntStream slices(int columns) {
        return IntStream.iterate(0, first -> first < columns, first -> first + Fragment.SIZE);
    }

    @Override
    public Fragment at(int strip, int step) {
        return fragments.get(step);
    }

    Fragment from(int column) {
        return fragments.get(column / Fragment.SIZE);
    }

    void set(Factor values) {
        set(values, 1, fragments.size() * Fragment.SIZE);
    }

    void clear() {
        set(new Rounded(ptx, fragments.size() * Fragment.SIZE));
    }
}
