package dev.attention4j.cli.bench;

import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import java.util.List;

/**
 * How much longer one thing takes than another, as a share of the other's time: the median over pairs of turns, and an
 * interval that holds the true median 99 times in 100. That is the sign test's, which assumes nothing of the noise, and
 * which a turn that another program disturbed cannot widen.
 */
public record Gain(double median, double low, double high) {
    /** Fewer pairs give no such interval. */
    static final int FEWEST_PAIRS = 8;

    private static final double RISK = 0.01;

    /** Takes each pair's ratio of times. */
    static Gain of(List<Double> ratios) {
        double[] sorted =
                ratios.stream().mapToDouble(Double::doubleValue).sorted().toArray();
        int outside = mostOutside(sorted.length);
        return new Gain(Timing.quantile(sorted, 0.5) - 1, sorted[outside] - 1, sorted[sorted.length - 1 - outside] - 1);
    }

    Row row() {
        return Row.EMPTY.with(Field.GAIN, median).with(Field.GAIN_LOW, low).with(Field.GAIN_HIGH, high);
    }

    /** Returns how many ratios may lie beyond each end. Their number below the true median is binomial. */
    private static int mostOutside(int pairs) {
        int outside = 0;
        double term = Math.pow(0.5, pairs);
        for (double tail = term; ; outside++) {
            term *= (double) (pairs - outside) / (outside + 1);
            tail += term;
            if (2 * tail > RISK) {
                return outside;
            }
        }
    }
}
