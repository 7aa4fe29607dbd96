package dev.attention4j.cli;

import dev.attention4j.Engine;
import dev.attention4j.cli.check.CaseFile;
import dev.attention4j.cli.check.CaseFolder;
import dev.attention4j.cli.files.BadFileException;
import dev.attention4j.cli.input.Request;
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

    private final List<Verdict> verdicts = new ArrayList<>();
    private final List<Row> rows = new ArrayList<>();

    private record Case(String name, Supplier<Verdict> trial) {}

    @Override
    boolean run() {
        List<Case> cases = selection.select(paths.isEmpty() ? sweep() : files(), Case::name);
        if (list) {
            cases.forEach(each -> out().println(each.name));
            return true;
        }
        Planner.INSTALLED.requireDevice(place.options());
        try (var progress = Progress.onTerminal(err(), "verify", verbose ? 0 : cases.size())) {
            for (Case each : cases) {
                judge(each, progress);
                progress.step();
            }
        }
        if (style != Style.TABLE) {
            out().print(style.render(rows, List.of()));
        } else if (!verdicts.isEmpty() || cases.isEmpty()) {
            out().println(summary());
        }
        return conclude();
    }

    private void judge(Case each, Progress progress) {
        try {
            Verdict verdict = attempt(each);
            verdicts.add(verdict);
            rows.add(row(each.name, verdict));
            if (style == Style.TABLE && (verbose || verdict.status() == Status.FAILED)) {
                progress.aside(() -> out().println(line(each.name, verdict)));
            }
        } catch (BadFileException unreadable) {
            rows.add(Row.EMPTY
                    .with(Field.CASE, each.name)
                    .with(Field.STATUS, "unreadable")
                    .with(Field.REASON, unreadable.getMessage()));
            progress.aside(() -> say(unreadable.getMessage()));
        }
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
                .flatMap(path -> CaseFolder.cases(path).stream())
                .map(path -> new Case(CaseFolder.nameOf(path), () -> verify(CaseFile.open(path))))
                .toList();
    }

    private Verdict verify(CaseFile file) {
        Request request = BadFileException.at(
                file.path(), () -> MeaningFlags.parse(file.args()).applyTo(place.options()));
        return file.verify(request, forwardOnly, this::say);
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

    private boolean conclude() {
        boolean allRefused = !verdicts.isEmpty() && count(Status.REFUSED) == verdicts.size();
        if (allRefused) {
            say("nothing was verified; the first case was refused because "
                    + verdicts.getFirst().message());
        }
        if (unreadable() > 0) {
            throw new BadFileException(unreadable() + " of " + rows.size() + " cases could not be read");
        }
        return !allRefused && count(Status.FAILED) == 0;
    }

    private String summary() {
        String engines = verdicts.stream()
                .filter(verdict -> verdict.status() != Status.REFUSED)
                .map(Verdict::engine)
                .distinct()
                .sorted()
                .map(Engine::toString)
                .collect(Collectors.joining(" and "));
        double worst = verdicts.stream().mapToDouble(Verdict::share).max().orElse(0);
        return count(Status.PASSED) + " passed, " + count(Status.FAILED) + " failed, "
                + count(Status.REFUSED) + " refused" + (unreadable() == 0 ? "" : ", " + unreadable() + " unreadable")
                + (engines.isEmpty()
                        ? ""
                        : " on " + engines + "; the worst error is " + Units.percent(worst) + " of what is allowed");
    }

    private int unreadable() {
        return rows.size() - verdicts.size();
    }

    private long count(Status status) {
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
