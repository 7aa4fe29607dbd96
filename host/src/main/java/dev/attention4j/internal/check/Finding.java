package dev.attention4j.internal.check;

import dev.attention4j.internal.problem.Slot;
import java.util.Locale;

/**
 * How one output compares with what was expected.
 *
 * @param largestError the largest absolute error of any element
 * @param share the largest error of an element over what it is allowed; above 1 is wrong
 * @param index where that element is, in the row-major order of {@code [batch, heads, length, size]}
 */
public record Finding(Slot slot, double largestError, double share, long index, float actual, float expected) {
    public static Finding none(Slot slot) {
        return new Finding(slot, 0, 0, 0, 0, 0);
    }

    public boolean isRight() {
        return share <= 1;
    }

    /** Returns this finding after one more element. */
    public Finding orWorse(long at, float got, float wanted, double allowed) {
        if (got == wanted || (Float.isNaN(got) && Float.isNaN(wanted))) {
            return this;
        }
        double difference = Math.abs((double) got - wanted);
        double error = Double.isNaN(difference) ? Double.POSITIVE_INFINITY : difference;
        return orWorse(new Finding(slot, error, error / allowed, at, got, wanted));
    }

    Finding orWorse(Finding other) {
        Finding worse = other.share <= share ? this : other;
        double largest = Math.max(largestError, other.largestError);
        return new Finding(slot, largest, worse.share, worse.index, worse.actual, worse.expected);
    }

    @Override
    public String toString() {
        return String.format(
                Locale.ROOT,
                "%s element %d is %s where %s is expected: %.2f times the error allowed",
                slot,
                index,
                actual,
                expected,
                share);
    }
}
