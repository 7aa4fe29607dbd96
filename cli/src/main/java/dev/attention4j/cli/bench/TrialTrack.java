package dev.attention4j.cli.bench;

import dev.attention4j.Tiling;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.plan.Route;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.SequencedMap;
import java.util.function.Function;

/** The real turns of a race between tilings. Trials stay open from turn to turn, as far as memory allows. */
final class TrialTrack implements Race.Track<Tiling>, AutoCloseable {
    /** The turns that together last as long as one row of a benchmark. */
    private static final int TURNS_A_ROW = 12;

    /** Open trials take at most one part in so many of the device's memory. */
    private static final int MEMORY_PARTS = 8;

    private final Bench bench;
    private final Function<Tiling, Workload> workloads;
    private final SequencedMap<Tiling, Trial> open = new LinkedHashMap<>();
    private final Map<Tiling, Row> findings = new HashMap<>();

    TrialTrack(Bench bench, Function<Tiling, Workload> workloads) {
        this.bench = bench;
        this.workloads = workloads;
    }

    @Override
    public OptionalDouble turn(Tiling tiling) {
        Row turn = Bench.guarded(() -> {
            Row check = open.containsKey(tiling) ? Status.OK.row() : start(tiling);
            Trial trial = open.get(tiling);
            return Status.OK.isOf(check) ? trial.turn(trial.seconds() / TURNS_A_ROW) : check;
        });
        findings.merge(tiling, turn, (before, now) -> before.with(now).with(Field.CALLS, calls(before) + calls(now)));
        return turn.number(Field.MEDIAN_MS);
    }

    @Override
    public void retire(Tiling tiling) {
        if (open.containsKey(tiling)) {
            open.remove(tiling).close();
        }
    }

    /** Returns a tiling's status, the outcome of its check, and the calls that were timed. */
    Row findings(Tiling tiling) {
        return findings.get(tiling).without(Field.MEDIAN_MS);
    }

    @Override
    public void close() {
        while (!open.isEmpty()) {
            retire(open.firstEntry().getKey());
        }
    }

    private Row start(Tiling tiling) {
        Workload workload = workloads.apply(tiling);
        Route alone = bench.route(workload);
        double bytes = Math.max((double) alone.memoryBytes(), workload.bytes());
        if (alone.chunks() > 1
                || (open.size() + 1) * bytes * MEMORY_PARTS
                        > (double) alone.device().memoryBytes()) {
            close();
        }
        Trial trial = bench.open(workload);
        open.put(tiling, trial);
        Row check = trial.check();
        if (Status.OK.isOf(check) && findings.isEmpty()) {
            // All tilings run the same code, so the first waits for the JIT compiler on behalf of the others.
            check = check.with(trial.warmUp());
        }
        findings.putIfAbsent(tiling, check);
        return check;
    }

    private static long calls(Row row) {
        return (long) row.number(Field.CALLS).orElse(0);
    }
}
