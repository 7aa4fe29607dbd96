package dev.attention4j.kernels.ptx;

import java.util.List;

/**
 * The elementary functions, from the hardware's approximations. None has a branch.
 *
 * @param precise whether results must be good to a few units in the last place, and not only far better than 16 bits
 */
public record Elementary(boolean precise) {
    private static final double LN_2 = Math.log(2);
    private static final float LOG2_E = (float) (1 / LN_2);

    /** Of tanh x / x, in powers of x². */
    private static final List<Double> TANH_SERIES = List.of(
            1.0,
            -1.0 / 3,
            2.0 / 15,
            -17.0 / 315,
            62.0 / 2835,
            -1382.0 / 155925,
            21844.0 / 6081075,
            -929569.0 / 638512875,
            6404582.0 / 10854718875.0);

    /** Of log((1 + x) / (1 - x)) / x, in powers of x². */
    private static final List<Double> LOG_SERIES = List.of(2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13);

    /** The hardware's own tanh has only 11 good bits, which a large factor would magnify. */
    public F32 tanh(F32 x) {
        // Below the limit, so many terms of the series are more exact than the quotient of exponentials.
        F32 series = oddSeries(x, precise ? TANH_SERIES : TANH_SERIES.subList(0, 4));
        F32 quotient = x.times(2 * LOG2_E).exp2().plus(1).reciprocal().fma(x.ptx.of(-2f), 1);
        return x.abs().lt(precise ? 0.6f : 0.25f).select(series, quotient);
    }

    public F32 exp(F32 x) {
        F32 exponent = x.times(LOG2_E);
        F32 power = exponent.exp2();
        if (!precise) {
            return power;
        }
        // What the rounding of the exponent lost grows with x.
        float leading = (float) LN_2;
        F32 lost = exponent.fma(x.ptx.of((float) (leading - LN_2)), exponent.fma(x.ptx.of(-leading), x));
        return refined(power, power.fma(lost, power));
    }

    /** Near 1, the error of the hardware's logarithm does not shrink with the result. */
    public F32 log(F32 x) {
        F32 far = x.ptx.f32("lg2.approx.f32", x).times((float) LN_2);
        if (!precise) {
            return far;
        }
        F32 near = oddSeries(x.plus(-1).roughlyOver(x.plus(1)), LOG_SERIES);
        return x.gt(0.5f).and(x.lt(2)).select(near, far);
    }

    /** If precise, it is exact where the root is a float. */
    public F32 sqrt(F32 x) {
        F32 root = x.sqrt();
        return precise
                ? refined(root, root.negate().fma(root, x).fma(root.reciprocal().times(0.5f), root))
                : root;
    }

    /** If precise, it is exact where the quotient is a float. */
    public F32 divide(F32 a, F32 b) {
        F32 quotient = a.roughlyOver(b);
        return precise
                ? refined(quotient, quotient.plus(quotient.negate().fma(b, a).roughlyOver(b)))
                : quotient;
    }

    /** A correction fails where zeros or infinities take part. */
    private static F32 refined(F32 rough, F32 better) {
        return better.isFinite().select(better, rough);
    }

    private static F32 oddSeries(F32 x, List<Double> terms) {
        F32 square = x.times(x);
        F32 series = x.ptx.of(terms.getLast().floatValue());
        for (double term : terms.subList(0, terms.size() - 1).reversed()) {
            series = series.fma(square, (float) term);
        }
        return series.times(x);
    }
}
