package dev.attention4j.cli.bench;

import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import java.util.List;
import java.util.Locale;

/** What became of a measurement. */
public enum Status {
    OK,
    /** The engine does not take the problem, or the tiling is illegal. */
    REFUSED,
    /** The result was wrong, or there was a fault. */
    FAILED,
    /** It was not tried, for want of time. */
    SKIPPED,
    /** It is legal, and was only listed. */
    LEGAL;

    /**
     * Returns whether none of the rows failed.
     *
     * @throws IllegalArgumentException if all were refused
     */
    public static boolean succeeded(List<Row> rows) {
        if (!rows.isEmpty() && rows.stream().allMatch(REFUSED::isOf)) {
            throw new IllegalArgumentException("nothing could run: " + rows.getFirst().text(Field.REASON));
        }
        return rows.stream().noneMatch(FAILED::isOf);
    }

    public Row row() {
        return Row.EMPTY.with(Field.STATUS, this);
    }

    public Row because(String reason) {
        return row().with(Field.REASON, reason);
    }

    public boolean isOf(Row row) {
        return row.text(Field.STATUS).equals(toString());
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
