package dev.attention4j.cli.bench;

import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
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
