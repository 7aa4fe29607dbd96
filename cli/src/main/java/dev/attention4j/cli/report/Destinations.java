package dev.attention4j.cli.report;

import dev.attention4j.internal.files.AtomicFile;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Where the rows of a long command go.
 *
 * @param extras rows that only the page gets
 */
public record Destinations(Consumer<List<Row>> printer, Optional<Path> json, Optional<Path> page, List<Row> extras) {
    public Destinations withExtras(List<Row> more) {
        return new Destinations(
                printer,
                json,
                page,
                Stream.concat(extras.stream(), more.stream()).toList());
    }

    /** Keeps the rows so far where even a crash of the driver cannot lose them. */
    public void save(List<Row> rows) {
        json.ifPresent(file -> AtomicFile.write(file, Json.of(rows)));
    }

    public void publish(List<Row> rows) {
        printer.accept(rows);
        save(rows);
        page.ifPresent(file -> AtomicFile.write(
                file,
                HtmlReport.of(Stream.concat(rows.stream(), extras.stream()).toList())));
    }
}
