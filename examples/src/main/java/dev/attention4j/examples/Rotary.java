package dev.attention4j.examples;

import dev.attention4j.Attention;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.tornado.AttentionTask;
import dev.attention4j.tornado.GraphTensor;
import java.util.Random;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.WorkerGrid;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** A task graph in which a Java kernel of your own, the rotary embedding, feeds attention with no copy in between. */
public final class Rotary {
    private static final int HEADS = 2;
    private static final int TOKENS = 80;
    private static final int HEAD_SIZE = 32;
    private static final int ELEMENTS = HEADS * TOKENS * HEAD_SIZE;
    private static final int THREADS = 64;

    private final Random random = new Random(1);
    private final FloatArray q = gaussians();
    private final FloatArray k = gaussians();
    private final FloatArray v = gaussians();
    private final FloatArray turns = turns();

    public static void main(String[] args) throws TornadoExecutionPlanException {
        System.out.println("largest difference from the same on the CPU: " + new Rotary().compare());
    }

    /** Turns each pair of a row by the angle whose cosine and sine stand at the same place in {@code turns}. */
    public static void embed(FloatArray rows, FloatArray turns, FloatArray rotated) {
        for (@Parallel int pair = 0; pair < ELEMENTS / 2; pair++) {
            int at = 2 * pair;
            float cos = turns.get(at % (TOKENS * HEAD_SIZE));
            float sin = turns.get(at % (TOKENS * HEAD_SIZE) + 1);
            rotated.set(at, rows.get(at) * cos - rows.get(at + 1) * sin);
            rotated.set(at + 1, rows.get(at) * sin + rows.get(at + 1) * cos);
        }
    }

    double compare() throws TornadoExecutionPlanException {
        float[] expected = onCpu().toFloatArray();
        float[] actual = inTaskGraph().toFloatArray();
        return IntStream.range(0, ELEMENTS)
                .mapToDouble(n -> Math.abs(actual[n] - expected[n]))
                .max()
                .orElseThrow();
    }

    private Tensor inTaskGraph() throws TornadoExecutionPlanException {
        AttentionTask.configureTornadoVm();
        FloatArray rotatedQ = new FloatArray(ELEMENTS);
        FloatArray rotatedK = new FloatArray(ELEMENTS);
        FloatArray out = new FloatArray(ELEMENTS);
        GridScheduler grids = new GridScheduler();
        WorkerGrid pairs = new WorkerGrid1D(ELEMENTS / 2);
        pairs.setLocalWork(THREADS, 1, 1);
        grids.addWorkerGrid("layer.rotateQ", pairs);
        grids.addWorkerGrid("layer.rotateK", pairs);

        TaskGraph graph = new TaskGraph("layer")
                .transferToDevice(DataTransferMode.FIRST_EXECUTION, turns)
                .transferToDevice(DataTransferMode.EVERY_EXECUTION, q, k, v)
                .task("rotateQ", Rotary::embed, q, turns, rotatedQ)
                .task("rotateK", Rotary::embed, k, turns, rotatedK);
        AttentionTask attention = AttentionTask.of(heads(rotatedQ), heads(rotatedK), heads(v), heads(out))
                .options(Options.causal())
                .addTo(graph, grids, "attention");
        graph.transferToHost(DataTransferMode.EVERY_EXECUTION, out);

        try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
            plan.withGridScheduler(grids).execute();
            attention.requireRan();
        }
        return heads(out).onHost();
    }

    private Tensor onCpu() {
        Inputs inputs = Inputs.of(rotatedOnCpu(q), rotatedOnCpu(k), heads(v).onHost());
        return Attention.forward(inputs, Options.causal().withEngine(Engine.CPU))
                .out();
    }

    private Tensor rotatedOnCpu(FloatArray rows) {
        FloatArray rotated = new FloatArray(ELEMENTS);
        embed(rows, turns, rotated);
        return heads(rotated).onHost();
    }

    private static GraphTensor heads(FloatArray array) {
        return GraphTensor.of(array, 1, HEADS, TOKENS, HEAD_SIZE);
    }

    private static FloatArray turns() {
        FloatArray turns = new FloatArray(TOKENS * HEAD_SIZE);
        for (int token = 0; token < TOKENS; token++) {
            for (int column = 0; column < HEAD_SIZE; column += 2) {
                double angle = token * Math.pow(10_000, -column / (double) HEAD_SIZE);
                turns.set(token * HEAD_SIZE + column, (float) Math.cos(angle));
                turns.set(token * HEAD_SIZE + column + 1, (float) Math.sin(angle));
            }
        }
        return turns;
    }

    private FloatArray gaussians() {
        FloatArray array = new FloatArray(ELEMENTS);
        for (int n = 0; n < ELEMENTS; n++) {
            array.set(n, (float) random.nextGaussian());
        }
        return array;
    }
}
