package dev.attention4j.cli;

import dev.attention4j.cli.files.OutputFiles;
import dev.attention4j.cli.report.HtmlReport;
import dev.attention4j.cli.report.Json;
import dev.attention4j.internal.files.AtomicFile;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "report", description = "Draw saved results of bench and tune, from any machines, on one page.")
final class ReportCommand extends Subcommand {
    @Parameters(arity = "1..*", paramLabel = "FILE.json", description = "Results saved with --format=json or --json.")
    private List<Path> files;

    @Option(
            names = {"-o", "--output"},
            required = true,
            paramLabel = "FILE.html",
            description = "The page.")
    private Path output;

    @Override
    boolean run() {
        OutputFiles.check(List.of(output), files);
        AtomicFile.write(
                output,
                HtmlReport.of(
                        files.stream().flatMap(file -> Json.read(file).stream()).toList()));
        return true;
    }
}
