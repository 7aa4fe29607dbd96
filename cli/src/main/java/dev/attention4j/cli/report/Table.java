package dev.attention4j.cli.report;

import java.util.ArrayList;
import java.util.List;

/** Rows as aligned text. A column that no row fills is left out. */
final class Table {
    private Table() {}

    static String of(List<Row> rows, List<Field> columns) {
        List<StringBuilder> lines = new ArrayList<>();
        for (int n = 0; n <= rows.size(); n++) {
            lines.add(new StringBuilder());
        }
        for (Field field : columns) {
            List<String> cells =
                    new ArrayList<>(rows.stream().map(row -> row.display(field)).toList());
            if (cells.stream().allMatch(String::isEmpty)) {
                continue;
            }
            cells.addFirst(field.heading());
            int width = cells.stream().mapToInt(String::length).max().orElseThrow();
            boolean numeric = rows.stream().anyMatch(row -> row.number(field).isPresent());
            for (int n = 0; n < cells.size(); n++) {
                String padding = " ".repeat(width - cells.get(n).length());
                lines.get(n)
                        .append(numeric ? padding + cells.get(n) : cells.get(n) + padding)
                        .append("  ");
            }
        }
        var text = new StringBuilder();
        lines.forEach(line -> text.append(line.toString().stripTrailing()).append('\n'));
        return rows.isEmpty() ? "" : text.toString();
    }
}
