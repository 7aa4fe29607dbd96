package dev.attention4j.cli;

import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.cli.check.CaseFile;
import dev.attention4j.cli.files.BadFileException;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.cli.report.Style;
import dev.attention4j.cli.report.Units;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Sweep;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verdict.Status;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.plan.Planner;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "verify",
        description = "Hold an engine against the reference on a built-in sweep, or against case files.")
final class VerifyCommand extends Subcommand {
    @Parameters(paramLabel = "CASE", description = "Case files, or folders of them. Default: the built-in sweep.")
    private List<Path> paths = new ArrayList<>();

    @Option(names = "--forward", description = "Leave out the gradients.")
    private boolean forwardOnly;

    @Option(
            names = {"-v", "--verbose"},
            description = "Print a line for each case, not just for those that fail.")
    private boolean verbose;

    @Option(names = "--list", description = "Print the names of the cases, and run none.")
    private boolean list;

    @Option(names = "--format", paramLabel = "table|json|csv", description = "Default: table.")
    private Style style = Style.TABLE;

    @Mixin
    private SelectionFlags selection = new SelectionFlags();

    @Mixin
    private PlaceFlags place = new PlaceFlags();

    private record Case(String name, Supplier<Verdict> trial) {}

    @Override
    boolean run() {
        List<Case> cases = selection.select(paths.isEmpty() ? sweep() : files(), Case::name);
        if (list) {
            cases.forEach(each -> out().println(each.name));
            return true;
        }
        Planner.INSTALLED.requireDevice(place.options());
        List<Verdict> verdicts = new ArrayList<>();
        List<Row> rows = new ArrayList<>();
        try (var progress = Progress.onTerminal(err(), "verify", verbose ? 0 : cases.size())) {
            for (Case each : cases) {
                Verdict verdict = attempt(each);
                verdicts.add(verdict);
                rows.add(row(each.name, verdict));
                if (style == Style.TABLE && (verbose || verdict.status() == Status.FAILED)) {
                    progress.aside(() -> out().println(line(each.name, verdict)));
                }
                progress.step();
            }
        }
        if (style == Style.TABLE) {
            out().println(summary(verdicts));
        } else {
            out().print(style.render(rows, List.of()));
        }
        return conclude(verdicts);
    }

    private List<Case> sweep() {
        return Sweep.cases().stream()
                .map(recipe -> forwardOnly ? recipe.forwardOnly() : recipe)
                .distinct()
                .map(recipe -> new Case(recipe.name(), () -> verify(recipe)))
                .toList();
    }

    private Verdict verify(Recipe recipe) {
        return Verifier.INSTALLED.verify(recipe, place::applyTo);
    }

    private List<Case> files() {
        return paths.stream()
                .flatMap(path -> CaseFile.find(path).stream())
                .map(file -> {
                    Options options = BadFileException.at(
                            file.path(), () -> MeaningFlags.parse(file.args()).applyTo(place.options()));
                    return new Case(file.name(), () -> file.verify(options, forwardOnly, this::say));
                })
                .toList();
    }

    /** A fault in an engine fails its case, and the others still run. */
    private Verdict attempt(Case each) {
        try {
            return each.trial.get();
        } catch (BadFileException badCase) {
            throw badCase;
        } catch (RuntimeException fault) {
            StackTraceElement[] trace = fault.getStackTrace();
            String where = trace.length == 0 ? "" : " at " + trace[0];
            return new Verdict(Status.FAILED, place.options().engine(), fault + where, List.of());
        }
    }

    private boolean conclude(List<Verdict> verdicts) {
        boolean allRefused = !verdicts.isEmpty() && count(verdicts, Status.REFUSED) == verdicts.size();
        if (allRefused) {
            say("nothing was verified; the first case was refused because "
                    + verdicts.getFirst().message());
        }
        return !allRefused && count(verdicts, Status.FAILED) == 0;
    }

    private static String summary(List<Verdict> verdicts) {
        String engines = verdicts.stream()
                .filter(verdict -> verdict.status() != Status.REFUSED)
                .map(Verdict::engine)
                .distinct()
                .sorted()
                .map(Engine::toString)
                .collect(Collectors.joining(" and "));
        double worst = verdicts.stream().mapToDouble(Verdict::share).max().orElse(0);
        return count(verdicts, Status.PASSED) + " passed, " + count(verdicts, Status.FAILED) + " failed, "
                + count(verdicts, Status.REFUSED) + " refused"
                + (engines.isEmpty()
                        ? ""
                        : " on " + engines + "; the worst error is " + Units.percent(worst) + " of what is allowed");
    }

    private static long count(List<Verdict> verdicts, Status status) {
        return verdicts.stream().filter(verdict -> verdict.status() == status).count();
    }

    private static String line(String name, Verdict verdict) {
        String detail = verdict.status() == Status.PASSED
                ? Units.percent(verdict.share()) + " of the error allowed"
                : verdict.message();
        return String.format(Locale.ROOT, "%-8s%s on %s: %s", word(verdict), name, verdict.engine(), detail);
    }

    private static Row row(String name, Verdict verdict) {
        return Row.EMPTY
                .with(Field.CASE, name)
                .with(Field.ENGINE, verdict.engine())
                .with(Field.STATUS, word(verdict))
                .with(Field.ERROR, verdict.findings().isEmpty() ? Double.NaN : verdict.share())
                .with(Field.REASON, verdict.status() == Status.PASSED ? "" : verdict.message());
    }

    private static String word(Verdict verdict) {
        return verdict.status().name().toLowerCase(Locale.ROOT);
    }
}
