package dev.attention4j.cli;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.cli.files.OutputFiles;
import dev.attention4j.cli.report.Comparison;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.HtmlReport;
import dev.attention4j.cli.report.Json;
import dev.attention4j.cli.report.Row;
import dev.attention4j.cli.report.Style;
import dev.attention4j.internal.files.AtomicFile;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "report",
        description = "Draw saved results of bench and tune, from any machines, on one page; or compare two files.")
final class ReportCommand extends Subcommand {
    private static final double TOLERANCE = 2;

    private static final List<Field> COLUMNS = List.of(
            Field.WORKLOAD,
            Field.PASS,
            Field.ENGINE,
            Field.DEVICE,
            Field.BLOCK_M,
            Field.BLOCK_N,
            Field.BEFORE_MS,
            Field.MEDIAN_MS,
            Field.CHANGE,
            Field.NOISE,
            Field.VERDICT,
            Field.REASON);

    @Parameters(arity = "1..*", paramLabel = "FILE.json", description = "Results saved with --format=json or --json.")
    private List<Path> files;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FILE.html",
            description = "The page. A comparison needs none.")
    private Path output;

    @Option(
            names = "--compare",
            description = "Take two files as before and after, and mark what differs beyond its noise.")
    private boolean compare;

    @Option(
            names = "--fail-on-regression",
            description = "Compare, and exit with 1 if a row is slower or no longer runs.")
    private boolean failOnRegression;

    @Option(
            names = "--tolerance",
            paramLabel = "PERCENT",
            description = "In a comparison, the change that always counts as noise. Default: 2.")
    private Double tolerance;

    @Option(names = "--format", paramLabel = "table|json|csv", description = "Of a comparison. Default: table.")
    private Style style;

    @Override
    boolean run() {
        if (output != null) {
            OutputFiles.check(List.of(output), files);
        }
        if (compare || failOnRegression) {
            return compare();
        }
        require(output != null, () -> "name a page with -o FILE.html, or use --compare");
        require(tolerance == null && style == null, () -> "--tolerance and --format need --compare");
        draw(files.stream().flatMap(file -> Json.read(file).stream()).toList());
        return true;
    }

    private boolean compare() {
        require(files.size() == 2, () -> "a comparison takes two files, before and after, but got " + files.size());
        double percent = tolerance == null ? TOLERANCE : tolerance;
        require(percent >= 0 && Double.isFinite(percent), () -> "--tolerance must be 0 or more, but is " + percent);
        var comparison = new Comparison(Json.read(files.getFirst()), Json.read(files.getLast()), percent / 100);
        List<Row> rows = comparison.rows();
        require(
                rows.stream().anyMatch(row -> row.has(Field.CHANGE) || Comparison.isRegression(row)),
                () -> files.getFirst() + " and " + files.getLast()
                        + " have no timed row in common; run the same command for both");
        if (output != null) {
            draw(rows);
        }
        out().print((style == null ? Style.TABLE : style).render(rows, COLUMNS));
        out().flush();
        if (!hardware(comparison.before()).equals(hardware(comparison.after()))) {
            say("note: the hardware differs: " + hardware(comparison.before()) + " before, and "
                    + hardware(comparison.after()) + " after");
        }
        say(tally(rows));
        return !failOnRegression || rows.stream().noneMatch(Comparison::isRegression);
    }

    private void draw(List<Row> rows) {
        AtomicFile.write(output, HtmlReport.of(rows));
    }

    private static Set<String> hardware(List<Row> rows) {
        return rows.stream()
                .filter(row -> row.has(Field.DEVICE_NAME))
                .map(row -> row.text(Field.DEVICE_NAME))
                .collect(Collectors.toCollection(TreeSet::new));
    }

    private static String tally(List<Row> rows) {
        return Arrays.stream(Comparison.Change.values())
                .map(change ->
                        Map.entry(change, rows.stream().filter(change::isOf).count()))
                .filter(count -> count.getValue() > 0)
                .map(count -> count.getValue() + " " + count.getKey())
                .collect(Collectors.joining(", "));
    }
}
