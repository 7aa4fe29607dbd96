package dev.attention4j.cli.bench;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Tensor;
import dev.attention4j.cli.check.SpotCheck;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.cli.report.Units;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.base.Workers;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntConsumer;

/**
 * The baseline: attention as a textbook has it, in float32 on the host's cores. It stores all scores, takes their
 * softmax, and multiplies by the values, in plain loops that the JIT compiler vectorises.
 */
final class StoredScores {
    private static final String NAME = "stored-scores";
    private static final double FLOPS_A_CORE = 5e9;

    private final Problem problem;
    private final int length;

    /** A row for each query of each head of each batch; likewise the scores and the output. */
    private final float[][] queries;

    /** A row for each column of each key head. */
    private final float[][] keyColumns;

    private final float[][] values;
    private final float[][] scores;
    private final float[][] out;

    private StoredScores(Problem problem) {
        this.problem = problem;
        length = (int) problem.longestQuery();
        queries = rows(problem.tensor(Slot.Q));
        keyColumns = rows(problem.tensor(Slot.K).transpose(2, 3));
        values = rows(problem.tensor(Slot.V));
        scores = new float[queries.length][(int) problem.longestKey()];
        out = new float[queries.length][problem.valueSize()];
    }

    static Row identity() {
        return Machine.row(Machine.host()).with(Field.ENGINE, NAME).with(Field.DEVICE, NAME);
    }

    static Row measure(MadeUpWorkload workload, MadeUpData data, double seconds, double patience) {
        double bytes = workload.shape().scores() * Float.BYTES;
        Row row = Row.EMPTY.with(Field.MEMORY_BYTES, Math.round(bytes));
        List<String> refusals = refusals(workload, bytes);
        if (!refusals.isEmpty()) {
            return row.with(Status.REFUSED.because(String.join("; ", refusals)));
        }
        if (workload.flops() / FLOPS_A_CORE / Workers.cores() > patience) {
            return row.with(Status.SKIPPED.because("a call would take too long"));
        }
        Problem problem = Call.of(workload.inputs(data, data), workload.options(), Set.of())
                .problem();
        var baseline = new StoredScores(problem);
        baseline.forward();
        var verdict = Verdict.of(Engine.CPU, SpotCheck.of(problem, Map.of(Slot.OUT, baseline.result())));
        return row.with(Field.ERROR, verdict.share())
                .with(
                        verdict.status() == Verdict.Status.PASSED
                                ? Timing.of(baseline::forward, () -> {}, seconds)
                                        .row(workload)
                                        .with(Status.OK.row())
                                : Status.FAILED.because(verdict.message()));
    }

    private static List<String> refusals(MadeUpWorkload workload, double bytes) {
        List<String> refusals = new ArrayList<>();
        long room = Runtime.getRuntime().maxMemory() / 2;
        if (bytes > (double) room) {
            refusals.add(
                    "its scores take " + Units.bytes(bytes) + ", and half the heap is " + Units.bytes((double) room));
        }
        if (workload.pass() != TimedPass.FORWARD
                || !workload.keys().equals(Keys.PLAIN)
                || workload.options().dropout() > 0
                || workload.options().softcap().isPresent()
                || workload.options().score().isPresent()
                || workload.options().visible().isPresent()) {
            refusals.add("it is forward alone, on plain keys, with no mask, dropout, softcap or function");
        }
        return refusals;
    }

    private void forward() {
        forEachRow(this::score);
        forEachRow(this::softmax);
        forEachRow(this::weigh);
    }

    private void score(int row) {
        Arrays.fill(scores[row], 0);
        for (int d = 0; d < problem.headSize(); d++) {
            addMultiple(
                    scores[row], problem.scale() * queries[row][d], keyColumns[keyHead(row) * problem.headSize() + d]);
        }
    }

    private void softmax(int row) {
        float[] score = scores[row];
        Range seen = problem.band().keysSeenBy(problem.sequence(0), new Range(row % length, row % length + 1));
        Arrays.fill(score, 0, (int) seen.from(), 0);
        Arrays.fill(score, (int) seen.to(), score.length, 0);
        float max = Float.NEGATIVE_INFINITY;
        for (int j = (int) seen.from(); j < (int) seen.to(); j++) {
            max = Math.max(max, score[j]);
        }
        double sum = 0;
        for (int j = (int) seen.from(); j < (int) seen.to(); j++) {
            score[j] = (float) Math.exp(score[j] - max);
            sum += score[j];
        }
        for (int j = (int) seen.from(); j < (int) seen.to(); j++) {
            score[j] /= (float) sum;
        }
    }

    private void weigh(int row) {
        Arrays.fill(out[row], 0);
        int keys = scores[row].length;
        for (int j = 0, first = keyHead(row) * keys; j < keys; j++) {
            addMultiple(out[row], scores[row][j], values[first + j]);
        }
    }

    private int keyHead(int row) {
        return row / length / problem.group();
    }

    private void forEachRow(IntConsumer step) {
        Workers.run(Workers.cores(), queries.length, () -> row -> step.accept((int) row));
    }

    private Tensor result() {
        Tensor result = Tensor.allocate(DataType.FLOAT32, out.length, problem.valueSize());
        for (int row = 0; row < out.length; row++) {
            result.select(0, row).copyFrom(Tensor.of(out[row]));
        }
        return result.reshape(problem.like(Slot.OUT).shape());
    }

    private static void addMultiple(float[] sum, float factor, float[] row) {
        for (int n = 0; n < sum.length; n++) {
            sum[n] += factor * row[n];
        }
    }

    private static float[][] rows(Tensor tensor) {
        Tensor flat = tensor.copyAs(DataType.FLOAT32).reshape(tensor.elements() / tensor.size(3), tensor.size(3));
        float[][] rows = new float[Math.toIntExact(flat.size(0))][];
        Arrays.setAll(rows, row -> flat.select(0, row).toFloatArray());
        return rows;
    }
}
