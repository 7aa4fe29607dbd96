package dev.attention4j.cli.report;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Two sets of results, row against row.
 *
 * @param tolerance the share by which times may always differ, however little noise their rows show
 */
public record Comparison(List<Row> before, List<Row> after, double tolerance) {
    /** What became of one measurement. */
    public enum Change {
        SLOWER,
        /** It ran before, and now fails or is refused. */
        BROKEN,
        FASTER,
        /** The times differ by no more than their noise. */
        SAME,
        /** It is timed only in the later results. */
        NEW,
        /** It was timed before, and was not tried this time. */
        MISSING;

        public boolean isOf(Row row) {
            return row.text(Field.VERDICT).equals(toString());
        }

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private static final List<Field> SUBJECT =
            List.of(Field.WORKLOAD, Field.PASS, Field.SCALE, Field.REPEATABLE, Field.ENGINE, Field.DEVICE);

    private static final List<Field> TILING =
            List.of(Field.BLOCK_M, Field.BLOCK_N, Field.THREADS, Field.STAGES, Field.SPLITS);

    public static boolean isRegression(Row row) {
        return Change.SLOWER.isOf(row) || Change.BROKEN.isOf(row);
    }

    /** Returns a row with a verdict for each measurement that has a time on either side. */
    public List<Row> rows() {
        Map<List<String>, Row> earlier = byIdentity(before);
        List<Row> rows = new ArrayList<>();
        byIdentity(after).forEach((identity, now) -> {
            Row then = earlier.containsKey(identity) ? earlier.remove(identity) : Row.EMPTY;
            if (isTimed(then) || isTimed(now)) {
                rows.add(judged(then, now));
            }
        });
        earlier.values().stream()
                .filter(Comparison::isTimed)
                .map(then -> judged(
                        then,
                        then.only(
                                Stream.concat(SUBJECT.stream(), TILING.stream()).toList())))
                .forEach(rows::add);
        return rows;
    }

    private Row judged(Row then, Row now) {
        if (!isTimed(then)) {
            return now.with(Field.VERDICT, Change.NEW);
        }
        Row row = now.with(Field.BEFORE_MS, time(then));
        if (!isTimed(now)) {
            boolean tried = List.of("failed", "refused").contains(now.text(Field.STATUS));
            return row.with(Field.VERDICT, tried ? Change.BROKEN : Change.MISSING);
        }
        double ratio = time(now) / time(then);
        double noise = Math.max(tolerance, Math.hypot(noise(then), noise(now)));
        Change change =
                Math.max(ratio, 1 / ratio) <= 1 + noise ? Change.SAME : ratio > 1 ? Change.SLOWER : Change.FASTER;
        return row.with(Field.CHANGE, ratio - 1).with(Field.NOISE, noise).with(Field.VERDICT, change);
    }

    /** A benchmark's row stands for the planner's choice, whatever that is, and a sweep's row for its tiling. */
    private static Map<List<String>, Row> byIdentity(List<Row> rows) {
        Map<List<String>, Row> found = new LinkedHashMap<>();
        for (Row row : rows) {
            List<String> identity = Stream.concat(
                            SUBJECT.stream(), row.has(Field.DEFAULT) ? TILING.stream() : Stream.empty())
                    .map(row::text)
                    .toList();
            found.merge(identity, row, Comparison::faster);
        }
        return found;
    }

    /** Of a measurement that a file repeats, a failure counts, or else the best time. */
    private static Row faster(Row one, Row other) {
        if (other.text(Field.STATUS).equals("failed") || one.text(Field.STATUS).equals("failed")) {
            return isTimed(one) ? other : one;
        }
        return isTimed(other) && !(isTimed(one) && time(one) <= time(other)) ? other : one;
    }

    private static boolean isTimed(Row row) {
        return time(row) > 0;
    }

    private static double time(Row row) {
        return row.number(Field.MEDIAN_MS).orElse(0);
    }

    /** Older results, and those of the peers, have only their spread. */
    private static double noise(Row row) {
        return row.number(Field.NOISE).orElse(row.number(Field.SPREAD).orElse(0));
    }
}
