package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import java.util.Arrays;

/**
 * The online softmax of one strip over the keys seen so far: each row's highest score, and, relative to that, its sum of
 * weights and its weighted sum of values. The lanes of a row share its maximum, and each holds a part of its sum.
 */
final class StripSoftmax {
    private final Form form;
    private final Matrix out;
    private final float[] max = new float[KERNELS.line()];
    private final float[] sum = new float[KERNELS.line()];
    private final float[] raised = new float[KERNELS.line()];
    private final float[] factor = new float[KERNELS.line()];
    private final Lines factorLine = Lines.of(factor, 1, factor.length);
    private final float[] shift = new float[KERNELS.line()];

    StripSoftmax(Form form, int valueSize) {
        this.form = form;
        out = form.allocate(valueSize);
        reset();
    }

    /** Returns what to subtract from a row's scores: its maximum, or 0 while that is −∞ and would give NaN. */
    static float shift(float max) {
        return max == Float.NEGATIVE_INFINITY ? 0 : max;
    }

    /** Returns what to multiply a row's weights by: zero if it sees no key. */
    static float inverse(float sum) {
        return sum == 0 ? 0 : 1 / sum;
    }

    void reset() {
        Arrays.fill(max, Float.NEGATIVE_INFINITY);
        Arrays.fill(shift, 0);
        Arrays.fill(sum, 0);
        out.clear();
    }

    /**
     * Turns scores into weights in place, and counts them in. A key's weight goes to the same lane of the sum wherever its
     * tile starts.
     */
    void update(Lines scores, long firstKey) {
        System.arraycopy(max, 0, raised, 0, max.length);
        KERNELS.maximize(scores, raised);
        rescale();
        int turn = (int) (firstKey * form.width()) & (sum.length - 1);
        rotateSum(turn);
        KERNELS.exponentiate(scores, shift, sum);
        rotateSum(-turn);
    }

    void accumulate(Lines weights, Matrix values) {
        form.accumulate(weights, values, out);
    }

    /** Counts in a score for each row that has no value. One of +∞ takes all the weight. */
    void addSinks(float[] sinks) {
        raiseTo(sinks);
        for (int row = 0; row < form.width(); row++) {
            sum[row] += sinks[row] == Float.POSITIVE_INFINITY ? 1 : (float) Math.exp(sinks[row] - shift[row]);
        }
    }

    /** Counts in the same rows' state over other keys, and spoils that. */
    void merge(StripSoftmax other) {
        raiseTo(other.max);
        other.raiseTo(max);
        for (int lane = 0; lane < sum.length; lane++) {
            sum[lane] += other.sum[lane];
        }
        for (int at = 0; at < out.values.length; at++) {
            out.values[at] += other.out.values[at];
        }
    }

    /** Makes −0 into +0, as a tile does that only other rows of the strip see. */
    void dropSignsOfZeros() {
        for (int at = 0; at < out.values.length; at++) {
            out.values[at] += 0f;
        }
    }

    float max(int row) {
        return max[row];
    }

    float sum(int row) {
        float total = 0;
        for (int lane = row; lane < sum.length; lane += form.width()) {
            total += sum[lane];
        }
        return total;
    }

    /** Returns the weighted sums of values, not yet divided by {@link #sum}. */
    Matrix out() {
        return out;
    }

    private void rotateSum(int lanes) {
        if (lanes != 0) {
            System.arraycopy(sum, 0, raised, 0, sum.length);
            for (int lane = 0; lane < sum.length; lane++) {
                sum[lane] = raised[(lane + lanes) & (sum.length - 1)];
            }
        }
    }

    private void raiseTo(float[] scores) {
        for (int lane = 0; lane < max.length; lane++) {
            raised[lane] = Math.max(max[lane], scores[lane]);
        }
        rescale();
    }

    /** Makes {@link #raised} the maximum, and the sums relative to it. */
    private void rescale() {
        if (Arrays.equals(raised, max)) {
            return;
        }
        int width = form.width();
        for (int lane = width; lane < max.length; lane++) {
            raised[lane & (width - 1)] = Math.max(raised[lane & (width - 1)], raised[lane]);
        }
        System.arraycopy(max, 0, factor, 0, max.length);
        for (int lane = 0; lane < max.length; lane++) {
            max[lane] = raised[lane & (width - 1)];
            shift[lane] = shift(max[lane]);
        }
        KERNELS.exponentiate(factorLine, shift, raised);
        KERNELS.scale(sum, factor);
        form.scale(out, factor);
    }
}
