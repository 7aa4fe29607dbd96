package dev.attention4j.cli.bench;

import dev.attention4j.Engine;
import dev.attention4j.Tensor;
import dev.attention4j.cli.check.SpotCheck;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.plan.Resident;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumMap;
import java.util.Map;

/** One workload resident on its device: first checked, and then timed with its data on the device. */
final class Trial implements AutoCloseable {
    private final Workload workload;
    private final Problem problem;
    private final Resident resident;
    private final double openingMs;
    private final boolean inJvm;

    Trial(Workload workload, Route route) {
        this.workload = workload;
        this.problem = route.problem();
        this.inJvm = route.engine() == Engine.CPU;
        long start = System.nanoTime();
        this.resident = route.open();
        this.openingMs = (System.nanoTime() - start) / 1e6;
    }

    /** Checks the second call rather than the first, so that one that leaves state behind shows. */
    Row measure(MadeUpData data, double seconds) {
        double uploadMs = finished(() -> resident.load(problem, problem.inputSlots()));
        double firstMs = finished(this::everything);
        double secondMs = finished(this::everything);
        Map<Slot, Tensor> outputs = new EnumMap<>(Slot.class);
        problem.outputs().forEach(slot -> outputs.put(slot, data.output(slot, problem.like(slot))));
        double downloadMs = finished(() -> resident.download(outputs));
        var verdict = Verdict.of(workload.options().engine(), SpotCheck.of(problem, outputs));
        Row row = Row.EMPTY
                .with(Field.COMPILE_MS, openingMs + Math.max(0, firstMs - secondMs))
                .with(Field.TRANSFER_MS, uploadMs + downloadMs)
                .with(Field.ERROR, verdict.share())
                .with(occupancy());
        return row.with(
                verdict.status() == Verdict.Status.PASSED ? time(seconds) : Status.FAILED.because(verdict.message()));
    }

    @Override
    public void close() {
        resident.close();
    }

    private Row time(double seconds) {
        Runnable pass = switch (workload.pass()) {
            case FORWARD, BOTH -> this::everything;
            case BACKWARD -> () -> resident.backward(problem.gradients());
        };
        boolean warm = !inJvm || Timing.awaitCompiler(pass, seconds);
        Row row = Timing.of(pass, resident::synchronize, seconds)
                .row(workload)
                .with(
                        warm
                                ? Status.OK.row()
                                : Status.OK.because("the JIT compiler was still at work; raise --seconds"));
        if (problem.has(Slot.MASK) && workload.pass() != TimedPass.BACKWARD) {
            return row.with(
                    Field.SUMMARY_MS,
                    Timing.of(resident::summarizeMask, resident::synchronize, seconds / 4)
                            .median());
        }
        return row;
    }

    private void everything() {
        if (problem.has(Slot.MASK)) {
            resident.summarizeMask();
        }
        resident.forward();
        if (!problem.gradients().isEmpty()) {
            resident.backward(problem.gradients());
        }
    }

    private Row occupancy() {
        return resident.occupancy()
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
