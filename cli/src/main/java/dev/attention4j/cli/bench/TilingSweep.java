package dev.attention4j.cli.bench;

import dev.attention4j.Device;
import dev.attention4j.Tiling;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.tuning.TuningKey;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;

/** The tilings of one workload on one device: the engine's own first, and then the others, most promising first. */
public final class TilingSweep {
    /** A winner must beat the engine's own tiling by this share, or it may be noise. */
    private static final double LEAST_GAIN = 0.02;

    /** The values that each part of a tiling may take. */
    public record Ranges(Choices blockM, Choices blockN, Choices threads, Choices stages, Choices splits) {
        List<Tiling> apply(List<Tiling> offered) {
            List<Tiling> chosen = blockM.apply(offered, Tiling::blockM, (t, n) -> t.withBlocks(n, t.blockN()));
            chosen = blockN.apply(chosen, Tiling::blockN, (t, n) -> t.withBlocks(t.blockM(), n));
            chosen = threads.apply(chosen, Tiling::threads, Tiling::withThreads);
            chosen = stages.apply(chosen, Tiling::stages, Tiling::withStages);
            return splits.apply(chosen, Tiling::splits, Tiling::withSplits);
        }
    }

    /** A tiling as it is asked for, and what is known of it. */
    private record Candidate(Tiling tiling, Row row) {
        Candidate with(Row more) {
            return new Candidate(tiling, row.with(more));
        }

        double milliseconds(Field field) {
            return row.number(field).orElse(Double.POSITIVE_INFINITY);
        }
    }

    private final Bench bench;
    private final Workload workload;
    private final Route route;
    private final ToLongFunction<Tiling> tileCounter;
    private final List<Candidate> candidates = new ArrayList<>();

    /**
     * Lists the candidates, and runs none.
     *
     * @throws dev.attention4j.RefusalException if the engine cannot run the workload with any tiling
     */
    public TilingSweep(Bench bench, Workload workload, Ranges ranges) {
        this.bench = bench;
        this.route = bench.route(workload);
        Device device = route.device();
        this.workload = workload.withOptions(options -> options.withDevice(device.id()));
        this.tileCounter = bench.tileCounter(workload);
        Backend backend = route.target().backend();
        Problem problem = route.problem();
        Candidate own = describe(backend.tiling(problem, device));
        candidates.add(own.with(Row.EMPTY.with(Field.DEFAULT, true)));
        // Two requests that the engine completes alike are one candidate.
        Set<String> seen = new HashSet<>(Set.of(Plans.tiling(own.row)));
        ranges.apply(backend.candidates(problem, device)).stream()
                .map(this::describe)
                .filter(candidate -> seen.add(Plans.tiling(candidate.row)))
                .sorted(Comparator.comparingDouble(candidate -> candidate.milliseconds(Field.PREDICTED_MS)))
                .forEach(candidates::add);
    }

    public List<Row> rows() {
        return candidates.stream().map(Candidate::row).toList();
    }

    /**
     * Measures the legal candidates until the seconds are spent, but the first in any case, and reports every row. If the
     * engine's own tiling lost, it and the winner get a second turn, since it ran first, on a machine that was cold.
     */
    public void run(double seconds, Consumer<Row> report) {
        long start = System.nanoTime();
        for (int n = 0; n < candidates.size(); n++) {
            Candidate candidate = candidates.get(n);
            if (Status.LEGAL.isOf(candidate.row)) {
                boolean inTime = n == 0 || (System.nanoTime() - start) / 1e9 < seconds;
                candidate = inTime
                        ? measured(candidate)
                        : candidate.with(Status.SKIPPED.because("the time budget was spent"));
            }
            candidates.set(n, candidate);
            report.accept(candidate.row);
        }
        if (gain() >= LEAST_GAIN && Status.OK.isOf(candidates.getFirst().row)) {
            for (int n : List.of(0, candidates.indexOf(fastest().orElseThrow()))) {
                Candidate first = candidates.get(n);
                Candidate second = measured(first);
                if (second.milliseconds(Field.MEDIAN_MS) < first.milliseconds(Field.MEDIAN_MS)
                        || Status.FAILED.isOf(second.row)) {
                    // Only the first turn compiled anything.
                    candidates.set(
                            n, second.with(Row.EMPTY.with(Field.COMPILE_MS, first.milliseconds(Field.COMPILE_MS))));
                    report.accept(candidates.get(n).row);
                }
            }
        }
    }

    /** Returns the fastest tiling, which is the engine's own unless another clearly beats it; none if none passed. */
    public Optional<Tiling> winner() {
        Candidate own = candidates.getFirst();
        return fastest().map(best -> gain() >= LEAST_GAIN ? best.tiling : own.tiling);
    }

    /** Returns how much longer the engine's own tiling takes than the fastest, as a share of that. */
    public double gain() {
        double own = candidates.getFirst().milliseconds(Field.MEDIAN_MS);
        return fastest()
                .map(best -> own / best.milliseconds(Field.MEDIAN_MS) - 1)
                .orElse(0.0);
    }

    public TuningKey key() {
        return TuningKey.of(route.problem(), route.device());
    }

    @Override
    public String toString() {
        return workload.label() + " " + workload.pass() + " on "
                + route.device().id();
    }

    private Optional<Candidate> fastest() {
        return candidates.stream()
                .filter(candidate -> Status.OK.isOf(candidate.row))
                .min(Comparator.comparingDouble(candidate -> candidate.milliseconds(Field.MEDIAN_MS)));
    }

    private Candidate measured(Candidate candidate) {
        return candidate.with(
                Row.EMPTY.with(Field.REASON, "").with(bench.measure(with(candidate.tiling), Double.POSITIVE_INFINITY)));
    }

    private Candidate describe(Tiling tiling) {
        Row row = Machine.row(route.device())
                .with(Plans.row(tiling))
                .with(bench.plan(with(tiling)))
                .with(Field.ENGINE, route.engine())
                .with(Field.DEFAULT, false);
        if (!Status.LEGAL.isOf(row)) {
            return new Candidate(tiling, row);
        }
        return new Candidate(
                tiling,
                row.with(
                        Field.TILES_VISITED,
                        tileCounter.applyAsLong(bench.route(with(tiling)).tiling())));
    }

    private Workload with(Tiling tiling) {
        return workload.withOptions(options -> options.withTiling(tiling));
    }
}
