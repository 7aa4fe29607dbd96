package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.Factor;
import dev.attention4j.kernels.tile.OperandTile;
import dev.attention4j.kernels.tile.Side;

/**
 * Keeps dS within the range of f16 on its way into a product, which may well fit where dS does not. The rows of each
 * quad are summed in a unit of their own: a power of two that starts at 1 and grows only when it must, so that small
 * gradients lose no bits. The other types have float32's range, and need nothing.
 */
public final class GradientRange {
    /** The largest value stays below twice this. */
    private static final float LARGEST = 0x1p14f;

    private final Ptx ptx;
    private final Accumulator sums;
    private final Element type;
    private final boolean narrow;
    private final boolean shared;
    private final F32 unit;

    /**
     * Starts on sums that are zero.
     *
     * @param shared whether dS also goes into the {@link QuerySums}, across its rows. These then have one fixed unit,
     *     which follows the scale.
     */
    public GradientRange(Variant variant, Accumulator sums, boolean shared) {
        this.ptx = sums.strips().top().ptx();
        this.sums = sums;
        this.type = variant.type();
        this.narrow = variant.type() == Element.F16;
        this.shared = shared;
        this.unit = narrow && shared ? Scalar.SHARED_UNIT.asFloat(ptx) : ptx.of(1f);
    }

    /** Returns a tile of dS in the unit, rounded. No product may be using the sums. */
    public Factor rounded(Accumulator gradient) {
        if (!narrow) {
            return gradient.rounded(type);
        }
        if (shared) {
            return inUnit(gradient);
        }
        int strips = gradient.strips().count();
        Factor result = gradient.rounded(type).held(strips, gradient.columns());
        ptx.when(
                unit.ne(1)
                        .or(mayHaveOverflowed(result, strips, gradient.columns()))
                        .inAnyLane(),
                () -> {
                    grow(gradient);
                    result.set(inUnit(gradient), strips, gradient.columns());
                });
        return result;
    }

    /** Returns a tile of dS as the left side of its product with a tile of q or k. */
    public Side asLeftSide(Accumulator gradient, OperandTile right) {
        return narrow ? Side.of(rounded(gradient)) : right.asLeftSide(gradient);
    }

    /** Turns the sums into the gradient of q or k. */
    public void finish() {
        F32 scale = Scalar.SCALE.asFloat(ptx);
        sums.scale(narrow ? unit.times(scale) : scale);
    }

    private Factor inUnit(Accumulator gradient) {
        F32 inverse = unit.reciprocal();
        return gradient.paired((first, second) -> type.pack(first.times(inverse), second.times(inverse)));
    }

    /** An infinity spoils a sum of products, which takes in four values with each instruction. */
    private Pred mayHaveOverflowed(Factor rounded, int strips, int columns) {
        I32 zeros = ptx.of(0);
        I32 top = zeros;
        I32 bottom = zeros;
        for (int step = 0; step * Fragment.SIZE < columns; step++) {
            for (int strip = 0; strip < strips; strip++) {
                Fragment fragment = rounded.at(strip, step);
                top = type.fma(fragment.first(), fragment.third(), top);
                bottom = type.fma(fragment.second(), fragment.fourth(), bottom);
            }
        }
        return type.fma(type.fma(top, zeros, bottom), zeros, zeros).ne(0);
    }

    private void grow(Accumulator gradient) {
        F32 peak = ptx.of(0f);
        for (int r = 0; r < gradient.heldRows(); r++) {
            peak = peak.max(gradient.peak(r));
        }
        F32 power = peak.acrossLanes(Accumulator.QUAD, F32::max).powerOfTwo();
        F32 grown = power.times(1 / LARGEST).max(unit);

        sums.scale(unit.times(grown.reciprocal()));
        unit.set(grown);
    }
}
