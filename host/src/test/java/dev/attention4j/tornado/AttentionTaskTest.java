package dev.attention4j.tornado;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.attention4j.AttentionException;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Sampler;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.check.Verdict;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/** Runs on the simulator, or on the SDK's default device; there, {@code auto} may be the tensor-core library task. */
class AttentionTaskTest {
    private static final int KEYS = 40;
    private static final int SIZE = 16;

    private final TaskGraph graph = new TaskGraph("layer");
    private final GridScheduler grids = new GridScheduler();

    @BeforeAll
    static void configure() {
        AttentionTask.configureTornadoVm();
    }

    @ParameterizedTest
    @CsvSource({"FLOAT32, 20, TORNADO", "FLOAT16, 20, TORNADO", "BFLOAT16, 1, TORNADO", "FLOAT16, 20, AUTO"})
    void runsOnTheCallersArraysAndFollowsNewLengths(DataType type, int queries, Engine engine) throws Exception {
        Recipe recipe = Recipe.of(type, queries, KEYS, SIZE)
                .heads(2, 2, 1)
                .with(Trait.BSHD, Trait.CAUSAL, Trait.BIAS, Trait.MASK, Trait.SINKS);
        Inputs inputs = recipe.inputs();
        IntFunction<UnaryOperator<Inputs>> withLength =
                length -> arrays -> inputs.withTensors(arrays.q(), arrays.k(), arrays.v())
                        .withKvLengths(Tensor.of(new int[] {KEYS, length}));
        GraphTensor out = like(inputs.q());
        GraphTensor lse = GraphTensor.of(new FloatArray(2 * queries * 2), 2, queries, 2);
        AttentionTask task = AttentionTask.of(sent(inputs.q()), sent(inputs.k()), sent(inputs.v()), out)
                .lse(lse)
                .options(recipe.options().withEngine(engine))
                .with(withLength.apply(9))
                .addTo(graph, grids, "attention");
        graph.transferToHost(DataTransferMode.EVERY_EXECUTION, out.array, lse.array);
        assertThatThrownBy(task::requireRan).isInstanceOf(AttentionException.class);

        try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
            if (task.engine() == Engine.TORNADO) {
                plan.withGridScheduler(grids);
            }
            for (int length : new int[] {9, 33}) {
                task.update(withLength.apply(length));
                plan.execute();
                task.requireRan();
                Result result = new Result(out.onHost(), lse.onHost());
                Verdict verdict = Verdict.of(
                        task.engine(),
                        Sampler.check(
                                withLength.apply(length).apply(inputs), recipe.options(), result, Gradients.none()));
                assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
            }
        }
    }

    @Test
    void takesEightBitKeysAndAFunctionWhoseTableChanges() throws Exception {
        float[] relative = {1, -2, 0.5f};
        Recipe recipe = Recipe.of(DataType.FLOAT32, 2, KEYS, SIZE).with(Trait.FP8, Trait.TOKEN_SCALES, Trait.CAUSAL);
        Inputs inputs = recipe.inputs();
        Options options = recipe.options().withScore((s, _, _, p, j) -> s + relative[(p - j) % 3]);
        UnaryOperator<Inputs> scales = arrays -> inputs.withTensors(arrays.q(), arrays.k(), arrays.v());
        GraphTensor out = like(inputs.q());
        GraphTensor lse = GraphTensor.of(new FloatArray(2), 1, 1, 2);
        AttentionTask task = AttentionTask.of(sent(inputs.q()), sent(inputs.k()), sent(inputs.v()), out)
                .lse(lse)
                .options(options.withEngine(Engine.TORNADO))
                .with(scales)
                .addTo(graph, grids, "attention");
        graph.transferToHost(DataTransferMode.EVERY_EXECUTION, out.array, lse.array);

        try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
            plan.withGridScheduler(grids);
            for (int round = 0; round < 2; round++) {
                relative[1] += 3;
                task.update(scales);
                plan.execute();
                task.requireRan();
                Verdict verdict = Verdict.of(
                        task.engine(),
                        Sampler.check(inputs, options, new Result(out.onHost(), lse.onHost()), Gradients.none()));
                assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
            }
        }
    }

    @Test
    void badInputIsNamed() {
        GraphTensor q = GraphTensor.of(new FloatArray(8), 1, 1, 2, 4);
        GraphTensor out = GraphTensor.of(new FloatArray(8), 1, 1, 2, 4);
        assertThatThrownBy(() -> GraphTensor.of(new FloatArray(8), 3, 3))
                .hasMessage("f32[3, 3] has 9 elements, but its array has 8");
        assertThatThrownBy(() -> GraphTensor.of(new ShortArray(8), DataType.FLOAT32, 8))
                .hasMessageContaining("f16 or bf16, not f32");
        assertThatThrownBy(() -> GraphTensor.of(new ByteArray(8), DataType.BOOL, 8))
                .hasMessageContaining("fp8 or int8, not bool");
        assertRefused(AttentionTask.of(q, q, q, q), "out needs an array of its own");
        assertRefused(AttentionTask.of(q, q, q, GraphTensor.of(new FloatArray(8), 8)), "out");
        assertRefused(
                AttentionTask.of(q, q, q, out).options(Options.defaults().withEngine(Engine.CPU)),
                "takes tornado or tensor-core");
        GraphTensor wide = GraphTensor.of(new FloatArray(600), 1, 1, 1, 600);
        assertRefused(
                AttentionTask.of(wide, wide, wide, GraphTensor.of(new FloatArray(600), 1, 1, 1, 600))
                        .options(Options.defaults().withEngine(Engine.TENSOR_CORE)),
                "tensor-core cannot run this");
        assertRefused(
                AttentionTask.of(q, q, q, out).with(inputs -> inputs.withTensors(out.onHost(), inputs.k(), inputs.v())),
                "cannot be replaced");
        AttentionTask task = AttentionTask.of(q, q, q, out).addTo(graph, grids, "attention");
        assertThatThrownBy(() -> task.update(inputs -> inputs.withSinks(Tensor.of(new float[1]))))
                .hasMessageContaining("does not fit");
    }

    private void assertRefused(AttentionTask.Builder builder, String message) {
        assertThatThrownBy(() -> builder.addTo(graph, grids, "attention"))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(message);
    }

    private GraphTensor sent(Tensor tensor) {
        GraphTensor copy = like(tensor);
        copy.onHost().copyFrom(tensor);
        graph.transferToDevice(DataTransferMode.EVERY_EXECUTION, copy.array);
        return copy;
    }

    private static GraphTensor like(Tensor tensor) {
        int size = (int) tensor.elements();
        if (tensor.type().bytes() == Byte.BYTES) {
            return GraphTensor.of(new ByteArray(size), tensor.type(), tensor.shape());
        }
        return tensor.type() == DataType.FLOAT32
                ? GraphTensor.of(new FloatArray(size), tensor.shape())
                : GraphTensor.of(new ShortArray(size), tensor.type(), tensor.shape());
    }
}
