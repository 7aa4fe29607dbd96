package dev.attention4j.cli.explain;

import dev.attention4j.Coverage;
import dev.attention4j.Options;
import dev.attention4j.Tiling;
import dev.attention4j.cli.bench.Plans;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.cli.report.Units;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Problem;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** What the planner chose, and why it passed over the other engines. */
public record Explanation(Route route, Options asked) {
    public String text() {
        Row plan = Plans.row(route);
        var text = new StringBuilder()
                .append(line("problem", route.problem().inWords()))
                .append(line("engine", route.engine()))
                .append(line(
                        "device", route.device().id() + ", " + route.device().name()))
                .append(line("kernel", route.kernel()))
                .append(line("tiling", tiling()))
                .append(route.backwardTiling()
                        .map(tiling -> line("backward", backward(tiling)))
                        .orElse(""))
                .append(line("tiles", tiles()))
                .append(line("memory", memory(plan)));
        route.passedOver()
                .forEach((engine, reasons) ->
                        reasons.forEach(reason -> text.append(line("refused", engine + ": " + reason))));
        return text.toString();
    }

    /** Returns a row for the plan, and then one for each engine that was passed over. */
    public List<Row> rows() {
        Map<Coverage, Long> counts = route.tileCounts();
        List<Row> rows = new ArrayList<>();
        rows.add(Plans.row(route)
                .with(Field.STATUS, "chosen")
                .with(Field.TILES_VISITED, Plans.visited(counts))
                .with(Field.TILES_SKIPPED, counts.get(Coverage.HIDDEN)));
        route.passedOver()
                .forEach((engine, reasons) -> rows.add(Row.EMPTY
                        .with(Field.ENGINE, engine)
                        .with(Field.STATUS, "refused")
                        .with(Field.REASON, String.join("; ", reasons))));
        return rows;
    }

    public String source() {
        return route.problem().isEmpty()
                ? "No kernel runs: a tensor is empty."
                : route.target().backend().source(route.problem(), route.device(), route.tiling());
    }

    private String tiling() {
        Tiling tiling = route.tiling();
        boolean tuned = !route.problem().isEmpty()
                && !tiling.equals(route.target().backend().tiling(route.problem(), route.device()));
        return "--block-m=" + tiling.blockM() + " --block-n=" + tiling.blockN() + " --threads=" + tiling.threads()
                + " --stages=" + tiling.stages() + " --splits=" + tiling.splits() + (tuned ? " (tuned)" : "");
    }

    private String backward(Tiling tiling) {
        return "--backward-tiling=" + Plans.flag(tiling)
                + (route.target().backward().equals(asked.backwardTiling()) ? "" : " (tuned)");
    }

    private String tiles() {
        Map<Coverage, Long> counts = route.tileCounts();
        long skipped = counts.get(Coverage.HIDDEN);
        long all = skipped + Plans.visited(counts);
        return all + " in all: " + counts.get(Coverage.FULL) + " full, " + counts.get(Coverage.PARTIAL) + " partial, "
                + skipped + " skipped (" + Units.percent((double) skipped / Math.max(1, all)) + ")";
    }

    private String memory(Row plan) {
        Problem problem = route.problem();
        double scores = problem.sequences().stream()
                .mapToDouble(sequence -> (double) sequence.queryLength() * sequence.keyLength())
                .sum();
        return plan.display(Field.MEMORY_BYTES) + " beside the caller's tensors"
                + (route.chunks() > 1 ? ", in each of " + route.chunks() + " chunks" : "")
                + "; storing the scores would take " + Units.bytes(scores * problem.heads() * Float.BYTES);
    }

    private static String line(String name, Object value) {
        return String.format(Locale.ROOT, "%-9s%s\n", name, value);
    }
}
