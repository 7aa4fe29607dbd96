package dev.attention4j.cli.bench;

import dev.attention4j.AttentionException;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.Tiling;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.cli.report.Units;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** Measures workloads one after another, on data that they share. Whatever goes wrong with one is said in its row. */
public final class Bench implements AutoCloseable {
    /** The seconds of one turn in a race with other programs. */
    public record Order(double untimed, double timed) {}

    private static final double GPU_SECONDS = 0.15;

    private static final double CPU_SECONDS = 1.5;

    private static final Shape LONG_DECODE = new Shape(8, 32, 1, 128, 8, 8192);

    private final Planner planner;
    private final OptionalDouble seconds;
    private final MadeUpData data = new MadeUpData();

    /** Takes the time to spend on each measurement, or else chooses one for the kind of device. */
    public Bench(Planner planner, OptionalDouble seconds) {
        this.planner = planner;
        this.seconds = seconds;
    }

    /**
     * Measures a workload where its options say, unless one call is predicted to take more than {@code patience} seconds.
     *
     * @param profile whether to time each kernel too
     */
    public Row measure(Workload workload, double patience, boolean profile) {
        Row plan = plan(workload);
        if (!Status.LEGAL.isOf(plan)) {
            return plan;
        }
        double predicted = plan.number(Field.PREDICTED_MS).orElse(0);
        if (predicted > 1000 * patience) {
            return plan.with(Status.SKIPPED.because("a call would take about " + Units.time(predicted)
                    + "; name the engine or device to run it anyway"));
        }
        return plan.with(guarded(() -> {
            try (Trial trial = open(workload)) {
                Row check = trial.check();
                return Status.OK.isOf(check)
                        ? check.with(trial.warmUp()).with(trial.time()).with(profile ? trial.profile() : Row.EMPTY)
                        : check;
            }
        }));
    }

    /** Reports the check of a workload, and then answers each order with a timing, or with what has gone wrong. */
    public void takeTurns(Workload workload, Supplier<Optional<Order>> orders, Consumer<Row> report) {
        List<Trial> opened = new ArrayList<>();
        try {
            Row plan = plan(workload);
            Row check = !Status.LEGAL.isOf(plan)
                    ? plan
                    : plan.with(guarded(() -> {
                        opened.add(open(workload));
                        return opened.getFirst().check().with(opened.getFirst().warmUp());
                    }));
            report.accept(check);
            Stream.generate(orders)
                    .takeWhile(Optional::isPresent)
                    .map(Optional::orElseThrow)
                    .forEachOrdered(order -> report.accept(
                            Status.OK.isOf(check)
                                    ? Status.OK
                                            .row()
                                            .with(guarded(
                                                    () -> opened.getFirst().time(order.untimed, order.timed)))
                                    : check));
        } finally {
            opened.forEach(Trial::close);
        }
    }

    /** Says how a workload would run, or why it cannot. */
    public Row plan(Workload workload) {
        Row asked = workload.row()
                .with(Field.ENGINE, workload.options().engine())
                .with(Field.DEVICE, workload.options().device().orElse(""));
        return asked.with(guarded(() -> {
            Row plan = Plans.row(route(workload), workload.pass());
            double forwardMs = plan.number(Field.PREDICTED_MS).orElseThrow();
            return plan.with(Field.PREDICTED_MS, forwardMs * workload.pass().work())
                    .with(Status.LEGAL.row());
        }));
    }

    /** Measures attention that stores its scores, on the host. */
    public Row baseline(Workload workload, double patience) {
        return workload.row()
                .with(StoredScores.identity())
                .with(
                        switch (workload) {
                            case MadeUpWorkload madeUp ->
                                guarded(() ->
                                        StoredScores.measure(madeUp, data, seconds.orElse(CPU_SECONDS), patience));
                            case FileWorkload _ -> Status.REFUSED.because("it takes only made-up problems");
                        });
    }

    /** Measures how fast each device of some rows reads, by decoding from more keys than any processor's cache holds. */
    public List<Row> memoryRoofs(List<Row> rows) {
        return planner.devices().stream()
                .filter(device -> device.engine() != Engine.REFERENCE)
                .filter(device -> rows.stream()
                        .anyMatch(row ->
                                Status.OK.isOf(row) && row.text(Field.DEVICE).equals(device.id())))
                .map(device -> MadeUpWorkload.of(
                        LONG_DECODE, DataType.BFLOAT16, Options.defaults().withDevice(device.id())))
                .map(decode -> measure(decode, Double.POSITIVE_INFINITY, false).with(Field.PRESET, "roof"))
                .toList();
    }

    /** Returns what counts the tiles that a workload does not skip, for any tiling. It reads a mask only once. */
    ToLongFunction<Tiling> tileCounter(Workload workload) {
        Options anywhere = workload.options().withEngine(Engine.AUTO).withDevice(Engine.REFERENCE.toString());
        Problem problem = Call.of(workload.inputs(Workload.Source.PLACEHOLDERS, data), anywhere, Set.of())
                .problem()
                .summarized();
        return tiling -> Plans.visited(
                Planner.INSTALLED.route(problem.withRequested(tiling), anywhere).tileCounts());
    }

    Trial open(Workload workload) {
        Route route = route(workload, workload.inputs(data, data));
        return new Trial(workload, route, data, seconds.orElse(route.device().isGpu() ? GPU_SECONDS : CPU_SECONDS));
    }

    /** Plans a workload from its shapes. */
    Route route(Workload workload) {
        return route(workload, workload.outline());
    }

    @Override
    public void close() {
        data.close();
    }

    private Route route(Workload workload, Inputs inputs) {
        Problem problem =
                Call.of(inputs, workload.options(), workload.gradients()).problem();
        return planner.route(problem, workload.options());
    }

    /** Turns a refusal or a fault into a row that says so. */
    static Row guarded(Supplier<Row> step) {
        try {
            return step.get();
        } catch (RefusalException refusal) {
            return Status.REFUSED.because(String.join("; ", refusal.reasons()));
        } catch (AttentionException fault) {
            return Status.FAILED.because(String.valueOf(fault.getMessage()));
        } catch (RuntimeException | OutOfMemoryError fault) {
            StackTraceElement[] trace = fault.getStackTrace();
            return Status.FAILED.because(fault + (trace.length == 0 ? "" : " at " + trace[0]));
        }
    }
}
