package dev.attention4j.cli.bench;

import dev.attention4j.Device;
import dev.attention4j.Tiling;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.tuning.Tuning;
import dev.attention4j.internal.tuning.TuningKey;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/**
 * The tilings of one workload on one device: the engine's own first, and then the others, most promising first. They are
 * backward's if that alone is timed, and otherwise forward's.
 */
public final class TilingSweep {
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

    private final Bench bench;
    private final Workload workload;
    private final Route route;
    private final ToLongFunction<Tiling> tileCounter;
    private final Tiling standard;
    private final Optional<Tiling> saved;

    /** Each tiling as it is asked for, and what is known of it. */
    private final Map<Tiling, Row> candidates = new LinkedHashMap<>();

    /**
     * Lists the candidates, and runs none. A tiling that was tuned before is one of them, whatever the ranges.
     *
     * @throws dev.attention4j.RefusalException if the engine cannot run the workload with any tiling
     */
    public TilingSweep(Bench bench, Workload workload, Ranges ranges, Tuning tuning) {
        this.bench = bench;
        this.route = bench.route(workload);
        Device device = route.device();
        this.workload = workload.withOptions(options -> options.withDevice(device.id()));
        this.tileCounter = bench.tileCounter(workload);
        Backend backend = route.target().backend();
        Problem problem = route.problem().withBackwardTiling(Tiling.AUTO);
        standard = isBackward()
                ? backend.backwardTiling(problem, device, route.tiling())
                : backend.tiling(problem, device);
        candidates.put(standard, describe(standard).with(Field.DEFAULT, true));
        saved = tuning.entry(key()).filter(tuned -> !tuned.equals(standard));
        saved.ifPresent(tuned -> candidates.put(tuned, describe(tuned)));
        // Two requests that the engine completes alike are one candidate.
        Set<String> seen =
                candidates.values().stream().map(Plans::tiling).collect(Collectors.toCollection(HashSet::new));
        ranges
                .apply(isBackward() ? backend.backwardCandidates(problem, device) : backend.candidates(problem, device))
                .stream()
                .map(tiling -> Map.entry(tiling, describe(tiling)))
                .filter(candidate -> seen.add(Plans.tiling(candidate.getValue())))
                .sorted(Comparator.comparingDouble(candidate ->
                        candidate.getValue().number(Field.PREDICTED_MS).orElse(Double.POSITIVE_INFINITY)))
                .forEach(candidate -> candidates.put(candidate.getKey(), candidate.getValue()));
    }

    public List<Row> rows() {
        return List.copyOf(candidates.values());
    }

    /**
     * Screens the legal candidates until the seconds are spent, but the first in any case, and reports each row. Then it
     * races the best of them, after which {@link #rows} has better times.
     */
    public Decision<Tiling> run(double seconds, Consumer<Row> report) {
        long start = System.nanoTime();
        BooleanSupplier inTime = () -> (System.nanoTime() - start) / 1e9 < seconds;
        try (var track = new TrialTrack(bench, this::with)) {
            var race = new Race<>(track, standard);
            saved.ifPresent(race::seed);
            List<Tiling> screened = new ArrayList<>();
            for (Tiling tiling : List.copyOf(candidates.keySet())) {
                if (Status.LEGAL.isOf(candidates.get(tiling)) && (screened.isEmpty() || inTime.getAsBoolean())) {
                    race.screen(tiling);
                    screened.add(tiling);
                    record(tiling, race, track);
                } else if (Status.LEGAL.isOf(candidates.get(tiling))) {
                    add(tiling, Status.SKIPPED.because("the time budget was spent"));
                }
                report.accept(candidates.get(tiling));
            }
            Decision<Tiling> decision = race.decide(inTime);
            screened.forEach(tiling -> record(tiling, race, track));
            if (decision instanceof Decision.Final<Tiling> raced) {
                add(raced.challenger(), raced.gain().row());
            }
            return decision;
        }
    }

    /** Returns whether a tiling that was tuned before has taken part. */
    public boolean racedSaved() {
        return saved.map(candidates::get)
                .filter(row -> !Status.SKIPPED.isOf(row))
                .isPresent();
    }

    /** Returns a candidate in short, as the engine completes it. */
    public String name(Tiling candidate) {
        return Plans.tiling(candidates.get(candidate));
    }

    public TuningKey key() {
        return isBackward()
                ? TuningKey.ofBackward(route.problem(), route.device())
                : TuningKey.of(route.problem(), route.device());
    }

    @Override
    public String toString() {
        return workload.label() + " " + workload.pass() + " on "
                + route.device().id();
    }

    private void record(Tiling tiling, Race<Tiling> race, TrialTrack track) {
        Row row = candidates.get(tiling).without(Field.MEDIAN_MS, Field.MIN_MS, Field.MAX_MS, Field.TFLOPS, Field.TBPS);
        List<Double> times = race.times(tiling);
        if (!times.isEmpty()) {
            row = row.with(new Timing(times, 0).row(workload)).with(Field.NOISE, race.noise(tiling));
        }
        candidates.put(tiling, row.with(track.findings(tiling)));
    }

    private void add(Tiling tiling, Row more) {
        candidates.merge(tiling, more, Row::with);
    }

    private Row describe(Tiling tiling) {
        Row row = Machine.row(route.device())
                .with(Plans.row(tiling))
                .with(bench.plan(with(tiling)))
                .with(Field.ENGINE, route.engine())
                .with(Field.DEFAULT, false);
        return Status.LEGAL.isOf(row) ? row.with(Field.TILES_VISITED, tileCounter.applyAsLong(Plans.blocks(row))) : row;
    }

    private Workload with(Tiling tiling) {
        return workload.withOptions(
                options -> isBackward() ? options.withBackwardTiling(tiling) : options.withTiling(tiling));
    }

    private boolean isBackward() {
        return workload.pass() == TimedPass.BACKWARD;
    }
}
