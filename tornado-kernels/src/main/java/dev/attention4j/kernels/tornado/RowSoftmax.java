package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** The running maximum and sum of one row's online softmax. */
final class RowSoftmax {
    /** Never minus infinity, so that a hidden score weighs 0 also before the first visible one. */
    float maximum = -Float.MAX_VALUE;

    float sum;

    /** Takes note of a score, and returns the factor that brings earlier weights to the new maximum. */
    float raise(float score) {
        float raised = TornadoMath.max(maximum, score);
        float rescale = TornadoMath.exp(maximum - raised);
        maximum = raised;
        sum *= rescale;
        return rescale;
    }

    float weight(float score) {
        return TornadoMath.exp(score - maximum);
    }

    /** Takes in the state of the next split, and returns by how much its maximum exceeds the earlier one. */
    float merge(float nextMaximum, float nextSum) {
        float rise = nextMaximum - maximum;
        maximum = TornadoMath.max(maximum, nextMaximum);
        sum = merged(sum, nextSum, rise);
        return rise;
    }

    /** Adds two splits' sums at the greater maximum. It has one product, so a compiler has only one way to fuse it. */
    static float merged(float earlier, float next, float rise) {
        float kept = rise > 0 ? next : earlier;
        float rescaled = rise > 0 ? earlier : next;
        return kept + rescaled * TornadoMath.exp(-TornadoMath.abs(rise));
    }

    void copy(RowSoftmax other) {
        maximum = other.maximum;
        sum = other.sum;
    }

    /** Adds the head's sink, if any, and returns the factor that turns the row's weighted sum into its output. */
    float finish(Spec spec, FloatArray numbers, int head) {
        float factor = DropoutPattern.boost(spec, numbers);
        if (spec.hasSinks) {
            float sink = numbers.get(Numbers.sink(head));
            factor *= raise(sink);
            sum += sink == Float.POSITIVE_INFINITY ? 1 : weight(sink);
        }
        return factor * share();
    }

    /** Writes what is known of a finished row. */
    void write(Spec spec, LaunchBlock launch, FloatArray lse, FloatArray statistics, Axis queries, int query) {
        new GlobalResult(lse, launch, LaunchBlock.LSE, queries).set(query, 0, maximum + TornadoMath.log(sum));
        if (spec.keepsStatistics) {
            int at = new RowMap(launch, LaunchBlock.STATISTICS, queries).at(query);
            statistics.set(at + Statistics.MAXIMUM, maximum);
            statistics.set(at + Statistics.SHARE, share());
        }
    }

    private float share() {
        return sum == 0 ? 0 : 1 / sum;
    }
}
