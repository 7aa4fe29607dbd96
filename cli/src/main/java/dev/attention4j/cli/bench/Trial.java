package dev.attention4j.cli.bench;

import dev.attention4j.Engine;
import dev.attention4j.Tensor;
import dev.attention4j.cli.check.SpotCheck;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.KernelTimes;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.plan.ResidentCall;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;

/** One workload resident on its device: first checked, and then timed with its data on the device. */
final class Trial implements AutoCloseable {
    /** A turn with room for fewer calls than this is one call. */
    private static final int FEWEST_CALLS = 4;

    private static final int MOST_PROFILES = 25;

    private final Workload workload;
    private final Problem problem;
    private final MadeUpData data;
    private final double seconds;
    private final ResidentCall resident;
    private final double openingMs;
    private final boolean inJvm;

    /** The last time that the pass took. */
    private double passMs;

    /** @param seconds the time that a whole measurement is to take */
    Trial(Workload workload, Route route, MadeUpData data, double seconds) {
        this.workload = workload;
        this.problem = route.problem();
        this.data = data;
        this.seconds = seconds;
        this.inJvm = route.engine() == Engine.CPU;
        long start = System.nanoTime();
        this.resident = route.open();
        this.openingMs = (System.nanoTime() - start) / 1e6;
    }

    double seconds() {
        return seconds;
    }

    /** Checks the second call rather than the first, so that one that leaves state behind shows. */
    Row check() {
        double uploadMs = finished(() -> resident.load(problem, problem.inputSlots()));
        double firstMs = finished(this::everything);
        passMs = finished(this::everything);
        Map<Slot, Tensor> outputs = new EnumMap<>(Slot.class);
        problem.outputs().forEach(slot -> outputs.put(slot, data.output(slot, problem.like(slot))));
        double downloadMs = finished(() -> resident.download(outputs));
        var verdict = Verdict.of(workload.options().engine(), SpotCheck.of(problem, outputs));
        return (verdict.status() == Verdict.Status.PASSED ? Status.OK.row() : Status.FAILED.because(verdict.message()))
                .with(Field.COMPILE_MS, openingMs + Math.max(0, firstMs - passMs))
                .with(Field.TRANSFER_MS, uploadMs + downloadMs)
                .with(Field.ERROR, verdict.share())
                .with(occupancy());
    }

    /** Waits for the JIT compiler, if the engine runs in the JVM, and returns a remark if that took too long. */
    Row warmUp() {
        return !inJvm || Timing.awaitCompiler(this::pass, seconds)
                ? Row.EMPTY
                : Row.EMPTY.with(Field.REASON, "the JIT compiler was still at work; raise --seconds");
    }

    Row time() {
        return time(seconds / 3, seconds * 2 / 3);
    }

    /** Takes seconds. */
    Row time(double untimed, double timed) {
        Row row = Timing.of(this::pass, resident::synchronize, untimed, timed).row(workload);
        if (problem.has(Slot.MASK) && workload.pass() != TimedPass.BACKWARD) {
            return row.with(
                    Field.SUMMARY_MS,
                    Timing.of(resident::summarizeMask, resident::synchronize, timed / 3)
                            .median());
        }
        return row;
    }

    /** Returns the median time of each kernel over a few calls, by the device's clock. */
    Row profile() {
        Set<Pass> passes = EnumSet.allOf(Pass.class);
        passes.removeIf(pass -> !switch (pass) {
            case LENGTHS -> false;
            case MASK -> problem.has(Slot.MASK) && workload.pass() != TimedPass.BACKWARD;
            case FORWARD -> workload.pass() != TimedPass.BACKWARD;
            case BACKWARD -> workload.pass() != TimedPass.FORWARD;
        });
        Map<String, List<Double>> samples = new LinkedHashMap<>();
        for (long call = 0; call < Math.clamp((long) (1000 * seconds / 3 / passMs), 3, MOST_PROFILES); call++) {
            resident.profile(passes)
                    .forEach((kernel, ms) -> samples.computeIfAbsent(kernel, _ -> new ArrayList<>())
                            .add(ms));
        }
        SequencedMap<String, Double> medians = new LinkedHashMap<>();
        samples.forEach((kernel, times) -> medians.put(kernel, new Timing(times, times.size()).median()));
        return Row.EMPTY.with(Field.KERNEL_MS, new KernelTimes(medians));
    }

    /** Takes one short turn of a race, and returns its median and its calls. */
    Row turn(double turnSeconds) {
        Timing timing = FEWEST_CALLS * passMs > 1000 * turnSeconds
                ? new Timing(List.of(finished(this::pass)), 1)
                : Timing.of(this::pass, resident::synchronize, turnSeconds);
        passMs = timing.median();
        return Row.EMPTY.with(Field.MEDIAN_MS, passMs).with(Field.CALLS, timing.calls());
    }

    @Override
    public void close() {
        resident.close();
    }

    private void pass() {
        if (workload.pass() == TimedPass.BACKWARD) {
            resident.backward(problem.gradients());
        } else {
            everything();
        }
    }

    private void everything() {
        if (problem.has(Slot.MASK)) {
            resident.summarizeMask();
        }
        if (problem.runsForward()) {
            resident.forward();
        }
        if (!problem.gradients().isEmpty()) {
            resident.backward(problem.gradients());
        }
    }

    private Row occupancy() {
        return resident.occupancy()
                .filter(_ -> workload.pass() != TimedPass.BACKWARD)
                .map(found -> Row.EMPTY.with(Field.REGISTERS, found.registers()).with(Field.OCCUPANCY, found.share()))
                .orElse(Row.EMPTY);
    }

    private double finished(Runnable step) {
        return Timing.once(() -> {
            step.run();
            resident.synchronize();
        });
    }
}
