package dev.attention4j.cli;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.cli.bench.MadeUpData;
import dev.attention4j.cli.bench.Workload;
import dev.attention4j.cli.explain.Explanation;
import dev.attention4j.cli.explain.TilePicture;
import dev.attention4j.cli.files.OutputFiles;
import dev.attention4j.cli.input.Given;
import dev.attention4j.cli.input.Request;
import dev.attention4j.cli.report.Style;
import dev.attention4j.internal.files.AtomicFile;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "explain",
        description = "Show the plan for files or a --shape: engine, tiles, tiles skipped, memory and each refusal.")
final class ExplainCommand extends Subcommand {
    @Parameters(paramLabel = "INPUT", description = "Files, as for attn run.")
    private List<String> files = new ArrayList<>();

    @Option(names = "--kernel", description = "Print the code that would run, and nothing else.")
    private boolean kernel;

    @Option(names = "--image", paramLabel = "FILE.png", description = "Draw the tile map into a file too.")
    private Path image;

    @Option(names = "--map", paramLabel = "BATCH,HEAD", description = "Whose tiles to draw. Default: 0,0.")
    private String map = "0,0";

    @Option(names = "--format", paramLabel = "table|json|csv", description = "Default: table.")
    private Style style = Style.TABLE;

    @Mixin
    private MeaningFlags meaning = new MeaningFlags();

    @Mixin
    private PlaceFlags place = new PlaceFlags();

    @Mixin
    private CardFlag card = new CardFlag();

    @Mixin
    private WorkloadFlags madeUp = new WorkloadFlags();

    @Override
    boolean run() {
        require(!files.isEmpty() || madeUp.namesProblem(), () -> "give either input files or a --shape");
        require(
                madeUp.namesProblem() || !(madeUp.variesProblem() || madeUp.namesPass()),
                () -> "files have their own sizes, types and passes; use --shape");
        if (image != null) {
            require(image.toString().toLowerCase(Locale.ROOT).endsWith(".png"), () -> "--image must end in .png");
            OutputFiles.check(List.of(image), Given.files(files));
        }
        Request request = meaning.applyTo(card.applyTo(place.options()));
        if (!madeUp.namesProblem()) {
            Given given = Given.read(files, request, this::say);
            explain(given.inputs(), given.options(), given.gradients());
            return true;
        }
        List<Workload> workloads = madeUp.workloads(files, request, this::say);
        require(workloads.size() == 1, () -> "explain takes one problem, but these flags make " + workloads.size());
        Workload workload = workloads.getFirst();
        try (var data = new MadeUpData()) {
            explain(workload.inputs(Workload.Source.PLACEHOLDERS, data), workload.options(), workload.gradients());
        }
        return true;
    }

    /** A refusal by the engine that was asked for is thrown, as a {@link RefusalException} with every reason. */
    private void explain(Inputs inputs, Options options, Set<Gradient> gradients) {
        Route route = card.planner().route(Call.of(inputs, options, gradients).problem(), options);
        var explanation = new Explanation(route, options);
        long[] whose = Words.integers(map, "BATCH,HEAD");
        require(image == null || !route.problem().isEmpty(), () -> "an empty problem has no tiles to draw");
        TilePicture picture = route.problem().isEmpty() ? null : TilePicture.of(route, whose[0], whose[1]);
        if (image != null) {
            AtomicFile.write(image, picture::writePng);
        }
        if (kernel) {
            out().println(explanation.source().stripTrailing());
        } else if (style == Style.TABLE) {
            out().print(explanation.text() + (picture == null ? "" : "\n" + picture.text()));
        } else {
            out().print(style.render(explanation.rows(), List.of()));
        }
    }
}
