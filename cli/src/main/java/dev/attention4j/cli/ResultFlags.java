package dev.attention4j.cli;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.cli.bench.Bench;
import dev.attention4j.cli.files.OutputFiles;
import dev.attention4j.cli.report.Destinations;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Json;
import dev.attention4j.cli.report.Row;
import dev.attention4j.cli.report.Style;
import dev.attention4j.internal.plan.Planner;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.Stream;
import picocli.CommandLine.Option;

/** The flags that say how long to measure, and where the results go. */
final class ResultFlags {
    @Option(
            names = "--seconds",
            paramLabel = "S",
            description =
                    "The time for each row of bench, or for 12 turns of tune. Default: 0.15 on a GPU, 1.5 on a CPU.")
    private Double seconds;

    @Option(names = "--list", description = "List what would be measured, and run nothing.")
    private boolean list;

    @Option(names = "--format", paramLabel = "table|json|csv", description = "Default: table.")
    private Style style = Style.TABLE;

    @Option(names = "--json", paramLabel = "FILE", description = "Also save the rows as JSON, after each one.")
    private Path json;

    @Option(names = "--report", paramLabel = "FILE.html", description = "Also draw the results on a page.")
    private Path report;

    @Option(
            names = "--with",
            paramLabel = "FILE.json",
            description = "Saved results for that page too. May be repeated.")
    private List<Path> saved = new ArrayList<>();

    boolean onlyLists() {
        return list;
    }

    Bench bench(Planner planner) {
        require(
                seconds == null || (seconds > 0 && seconds <= 3600),
                () -> "--seconds must be above 0 and at most 3600");
        return new Bench(planner, seconds == null ? OptionalDouble.empty() : OptionalDouble.of(seconds));
    }

    Destinations destinations(PrintWriter out, List<Field> columns, List<Path> inputs) {
        OutputFiles.check(
                Stream.of(json, report).filter(Objects::nonNull).toList(),
                Stream.concat(saved.stream(), inputs.stream()).toList());
        require(saved.isEmpty() || report != null, () -> "--with needs --report");
        List<Row> others =
                saved.stream().flatMap(path -> Json.read(path).stream()).toList();
        return new Destinations(
                rows -> {
                    out.print(style.render(rows, columns));
                    out.flush();
                },
                Optional.ofNullable(json),
                Optional.ofNullable(report),
                others);
    }
}
