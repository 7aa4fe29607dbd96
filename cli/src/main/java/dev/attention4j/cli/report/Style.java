package dev.attention4j.cli.report;

import java.util.List;
import java.util.Locale;

/** How rows are printed. */
public enum Style {
    TABLE,
    JSON,
    CSV;

    /** Returns the rows as text: a table has the given columns, and the other styles have every field. */
    public String render(List<Row> rows, List<Field> columns) {
        return switch (this) {
            case TABLE -> Table.of(rows, columns);
            case JSON -> Json.of(rows);
            case CSV -> Csv.of(rows);
        };
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
