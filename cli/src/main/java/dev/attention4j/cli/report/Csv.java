package dev.attention4j.cli.report;

import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Rows as RFC 4180 text, in which no name can act as a spreadsheet's formula. */
final class Csv {
    private static final Pattern FORMULA = Pattern.compile("\\s*[=+\\-@]|[\t\r]");
    private static final Pattern NEEDS_QUOTES = Pattern.compile("[\",;\t\r\n]");

    private Csv() {}

    static String of(List<Row> rows) {
        List<Field> fields = Arrays.stream(Field.values())
                .filter(field -> rows.stream().anyMatch(row -> row.has(field)))
                .toList();
        var text = new StringBuilder(line(fields, Field::key));
        rows.forEach(row -> text.append(line(fields, field -> cell(row, field))));
        return text.toString();
    }

    private static String line(List<Field> fields, Function<Field, String> cell) {
        return fields.stream().map(cell).collect(Collectors.joining(",", "", "\n"));
    }

    private static String cell(Row row, Field field) {
        String text = row.text(field);
        if (row.number(field).isEmpty() && FORMULA.matcher(text).lookingAt()) {
            text = "'" + text;
        }
        return NEEDS_QUOTES.matcher(text).find() ? '"' + text.replace("\"", "\"\"") + '"' : text;
    }
}
