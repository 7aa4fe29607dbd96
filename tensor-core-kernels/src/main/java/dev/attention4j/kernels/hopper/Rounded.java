package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Factor;
import java.util.List;
import java.util.stream.Stream;

/** A warp's strip of 16-bit elements in registers of its own, so that it can be set in a loop or a branch. */
final class Rounded implements Factor {
    private final List<Fragment> fragments;

    /** Zeros. */
    Rounded(Ptx ptx, int columns) {
        fragments = Stream.generate(() -> new Fragment(ptx.of(0), ptx.of(0), ptx.of(0), ptx.of(0)))
                .limit(Math.ceilDiv(columns, Fragment.SIZE))
                .toList();
    }

    @Override
    public Fragment at(int strip, int step) {
        return fragments.get(step);
    }

    void set(Factor values) {
        for (int step = 0; step < fragments.size(); step++) {
            set(step * Fragment.SIZE, values.at(0, step));
        }
    }

    /** Sets the 16 columns from {@code first} on. */
    void set(int first, Fragment source) {
        Fragment target = fragments.get(first / Fragment.SIZE);
        target.first().set(source.first());
        target.second().set(source.second());
        target.third().set(source.third());
        target.fourth().set(source.fourth());
    }

    void clear() {
        set(new Rounded(fragments.getFirst().first().ptx(), fragments.size() * Fragment.SIZE));
    }
}
