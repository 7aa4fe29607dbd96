package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.Factor;
import java.util.function.Consumer;

/**
 * Keeps dS within the range of f16 on its way into a product, which may well fit where dS does not. The rows of each
 * quad are summed in a unit of their own: a power of two that starts at 1 and grows only when it must, so that small
 * gradients lose no bits. The other types have float32's range, and need nothing.
 */
public final class GradientRange {
    /** The largest value stays below twice this. */
    private static final float LARGEST = 0x1p14f;

    private static final int EXPONENT_BITS = 0x7F800000;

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
        // Scaling in place, in a branch, would make the assembler keep a second copy of the tile.
        Factor result =
                gradient.paired((_, _) -> ptx.of(0)).held(gradient.strips().count(), gradient.columns());
        Consumer<Factor> keep = values -> result.set(values, gradient.strips().count(), gradient.columns());
        ptx.either(
                mayNotFit(gradient).inAnyLane(),
                () -> {
                    grow(gradient);
                    keep.accept(inUnit(gradient));
                },
                () -> keep.accept(gradient.rounded(type)));
        return result;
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

    /** A sum of squares costs half of what a search for the maximum does. */
    private Pred mayNotFit(Accumulator gradient) {
        Pred doubt = unit.ne(1);
        for (int r = 0; r < gradient.heldRows(); r++) {
            F32 squares = ptx.of(0f);
            for (int c = 0; c < gradient.heldColumns(); c++) {
                squares = gradient.get(r, c).fma(gradient.get(r, c), squares);
            }
            doubt = doubt.or(squares.gt(2 * LARGEST * LARGEST));
        }
        return doubt;
    }

    private void grow(Accumulator gradient) {
        F32 peak = ptx.of(0f);
        for (int r = 0; r < gradient.heldRows(); r++) {
            peak = peak.max(gradient.fold(r, (a, b) -> a.abs().max(b.abs())));
        }
        F32 power = peak.acrossLanes(Accumulator.QUAD, F32::max)
                .bits()
                .and(EXPONENT_BITS)
                .asFloat();
        F32 grown = power.times(1 / LARGEST).max(unit);

        sums.scale(unit.times(grown.reciprocal()));
        unit.set(grown);
    }
}
