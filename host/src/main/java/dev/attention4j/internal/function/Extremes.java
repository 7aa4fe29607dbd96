package dev.attention4j.internal.function;

import java.util.ArrayList;
import java.util.List;

/** The least and greatest element of any stretch of a table, from a tree of the bounds of ever longer runs. */
final class Extremes {
    private static final int FAN = 16;

    private final Environment environment;
    private final Expr.Type type;
    /** Level n has the bounds of runs of FAN to the power of n + 1. */
    private final List<Interval[]> levels = new ArrayList<>();

    Extremes(Environment environment, Expr.Type type) {
        this.environment = environment;
        this.type = type;
        for (long count = environment.tables(type).elements() / FAN; count > 0; count /= FAN) {
            Interval[] runs = new Interval[(int) count];
            for (int run = 0; run < count; run++) {
                runs[run] = scan(levels.size(), run * FAN, (run + 1) * FAN);
            }
            levels.add(runs);
        }
    }

    /** Returns the bounds of the elements at some indices, of which those outside the table are never read. */
    Interval at(Interval indices) {
        long last = environment.tables(type).elements() - 1;
        return within(
                0,
                (int) Math.clamp(indices.low(), 0, (double) last),
                (int) Math.clamp(indices.high(), 0, (double) last) + 1);
    }

    private Interval within(int level, int from, int to) {
        int firstRun = Math.ceilDiv(from, FAN);
        int endRun = to / FAN;
        if (firstRun >= endRun) {
            return scan(level, from, to);
        }
        Interval bounds = within(level + 1, firstRun, endRun);
        bounds = from < firstRun * FAN ? bounds.hull(scan(level, from, firstRun * FAN)) : bounds;
        return endRun * FAN < to ? bounds.hull(scan(level, endRun * FAN, to)) : bounds;
    }

    private Interval scan(int level, int from, int to) {
        Interval bounds = item(level, from);
        for (int n = from + 1; n < to; n++) {
            bounds = bounds.hull(item(level, n));
        }
        return bounds;
    }

    private Interval item(int level, int n) {
        return level == 0 ? Interval.of(environment.read(type, n)) : levels.get(level - 1)[n];
    }
}
