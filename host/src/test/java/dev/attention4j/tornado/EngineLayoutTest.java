package dev.attention4j.tornado;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Layout;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Sampler;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.memory.Copier;
import java.util.Random;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Tasks on arrays as an LLM engine keeps them. Runs on the simulator, or on the SDK's default device. */
class EngineLayoutTest {
    private static final int LAYERS = 3;
    private static final int BATCH = 2;
    private static final int CONTEXT = 40;
    private static final int HEADS = 4;
    private static final int KEY_HEADS = 2;
    private static final int SIZE = 16;
    private static final float UNTOUCHED = 5;

    private final Random random = new Random(1);
    private final TaskGraph graph = new TaskGraph("layer");
    private final GridScheduler grids = new GridScheduler();
    private final IntArray positions = new IntArray(BATCH);

    @BeforeAll
    static void configure() {
        AttentionTask.configureTornadoVm();
    }

    @ParameterizedTest
    @CsvSource({"FLOAT32, FLOAT32, 1, TORNADO", "FLOAT32, FLOAT16, 12, AUTO", "FLOAT16, FLOAT16, 1, AUTO"})
    void followsPositionsOnTheDevice(DataType type, DataType outType, int queries, Engine engine) throws Exception {
        GraphTensor q = sent(type, BATCH, queries, HEADS + 2 * KEY_HEADS, SIZE).view(all -> all.slice(2, 0, HEADS));
        GraphTensor k = sent(type, LAYERS, BATCH, CONTEXT, KEY_HEADS, SIZE).view(all -> all.select(0, 1));
        GraphTensor v = sent(type, LAYERS, BATCH, CONTEXT, KEY_HEADS, SIZE).view(all -> all.select(0, 2));
        GraphTensor wide = sent(outType, BATCH, queries, HEADS + 1, SIZE);
        Copier.fill(wide.onHost(), UNTOUCHED);
        GraphTensor out = wide.view(all -> all.slice(2, 1, HEADS + 1));
        Options options = Options.causal().withWindow(20, 0).withLayout(Layout.BSHD);
        graph.transferToDevice(DataTransferMode.EVERY_EXECUTION, positions);
        AttentionTask task = AttentionTask.of(q, k, v, out)
                .options(options.withEngine(engine))
                .positions(positions)
                .addTo(graph, grids, "attention");
        graph.transferToHost(DataTransferMode.EVERY_EXECUTION, out.array);

        try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
            plan.withGridScheduler(grids);
            for (int position : new int[] {0, 25, Integer.MAX_VALUE, Integer.MIN_VALUE}) {
                positions.set(0, 7);
                positions.set(1, position);
                plan.execute();
                task.requireRan();
                int[] lengths = {7 + queries, Math.clamp((long) position + queries, 0, CONTEXT)};
                Inputs inputs = Inputs.of(q.onHost(), k.onHost(), v.onHost()).withKvLengths(Tensor.of(lengths));
                assertThat(out.onHost().toFloatArray())
                        .containsExactly(
                                Attention.forward(inputs, options.withEngine(Engine.REFERENCE))
                                        .out()
                                        .toFloatArray(),
                                within(outType == DataType.FLOAT32 ? 1e-5f : 3e-3f));
                assertThat(wide.onHost().select(2, 0).toFloatArray()).containsOnly(UNTOUCHED);
            }
            assertThatThrownBy(() -> task.update(inputs -> inputs)).hasMessageContaining("nothing to update");
        }
    }

    @ParameterizedTest
    @CsvSource({"FLOAT32, TORNADO", "FLOAT16, AUTO"})
    void backwardWritesPackedGradients(DataType type, Engine engine) throws Exception {
        int tokens = 20;
        GraphTensor qkv = sent(type, BATCH, tokens, HEADS + 2 * KEY_HEADS, SIZE);
        GraphTensor dqkv = sent(type, qkv.onHost().shape());
        GraphTensor dout = sent(type, BATCH, tokens, HEADS, SIZE);
        GraphTensor out = sent(type, BATCH, tokens, HEADS, SIZE);
        GraphTensor lse = sent(DataType.FLOAT32, BATCH, tokens, HEADS);
        Options options = Options.causal().withLayout(Layout.BSHD);
        UnaryOperator<Inputs> padded = inputs -> inputs.withKvLengths(Tensor.of(new int[] {tokens, 13}));
        AttentionTask task = AttentionTask.of(part(qkv, 0), part(qkv, 1), part(qkv, 2), out)
                .lse(lse)
                .gradients(dout, part(dqkv, 0), part(dqkv, 1), part(dqkv, 2))
                .options(options.withEngine(engine))
                .with(padded)
                .addTo(graph, grids, "attention");
        task.addBackward();
        assertThatThrownBy(task::addBackward).hasMessageContaining("added once");
        graph.transferToHost(DataTransferMode.EVERY_EXECUTION, out.array, lse.array, dqkv.array);

        try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
            if (task.engine() == Engine.TORNADO) {
                plan.withGridScheduler(grids);
            }
            plan.execute();
            task.requireRan();
        }
        Inputs inputs = padded.apply(Inputs.of(
                        part(qkv, 0).onHost(),
                        part(qkv, 1).onHost(),
                        part(qkv, 2).onHost()))
                .withDout(dout.onHost());
        Gradients gradients = Gradients.none()
                .with(Gradient.Q, part(dqkv, 0).onHost())
                .with(Gradient.K, part(dqkv, 1).onHost())
                .with(Gradient.V, part(dqkv, 2).onHost());
        Verdict verdict = Verdict.of(
                task.engine(), Sampler.check(inputs, options, new Result(out.onHost(), lse.onHost()), gradients));
        assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
        assertThat(part(dqkv, 1).onHost().select(0, 1).slice(0, 13, tokens).toFloatArray())
                .containsOnly(0);
    }

    @Test
    void badInputIsNamed() {
        GraphTensor q = sent(DataType.FLOAT32, BATCH, 1, 4, 4);
        GraphTensor out = sent(DataType.FLOAT32, BATCH, 1, 4, 4);
        GraphTensor other = sent(DataType.FLOAT32, BATCH, 1, 4, 4);
        assertThatThrownBy(() -> q.view(all -> all.copyAs(DataType.FLOAT32)))
                .hasMessageContaining("must lie in the array");
        assertRefused(AttentionTask.of(q.view(all -> all.transpose(2, 3)), q, q, out), "of q must be neighbours");
        assertRefused(AttentionTask.of(q, q, q, out).positions(new IntArray(1)), "each of 2 sequences, but has 1");
        assertRefused(
                AttentionTask.of(q, q, q, out)
                        .positions(positions)
                        .options(Options.causal().withQueryOffset(0)),
                "cannot be combined");
        assertRefused(AttentionTask.of(q, q, q, out).gradients(q, other, other, other), "share elements");
        AttentionTask unchecked =
                AttentionTask.of(q, q, q, out).withoutReceipts().addTo(graph, grids, "attention");
        assertThatThrownBy(unchecked::requireRan).hasMessageContaining("without receipts");
    }

    private void assertRefused(AttentionTask.Builder builder, String message) {
        assertThatThrownBy(() -> builder.addTo(graph, grids, "attention"))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(message);
    }

    /** Returns the heads of q, k or v. */
    private static GraphTensor part(GraphTensor packed, int which) {
        int[] starts = {0, HEADS, HEADS + KEY_HEADS, HEADS + 2 * KEY_HEADS};
        return packed.view(all -> all.slice(2, starts[which], starts[which + 1]));
    }

    private GraphTensor sent(DataType type, long... shape) {
        float[] values = new float[(int) Tensor.placeholder(type, shape).elements()];
        for (int n = 0; n < values.length; n++) {
            values[n] = (float) random.nextGaussian();
        }
        GraphTensor tensor = type == DataType.FLOAT32
                ? GraphTensor.of(new FloatArray(values.length), shape)
                : GraphTensor.of(new HalfFloatArray(values.length), shape);
        tensor.onHost().copyFrom(Tensor.of(values, shape));
        graph.transferToDevice(DataTransferMode.FIRST_EXECUTION, tensor.array);
        return tensor;
    }
}
