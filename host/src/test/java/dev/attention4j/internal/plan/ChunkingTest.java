package dev.attention4j.internal.plan;

import static dev.attention4j.internal.check.Trait.ALIBI;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.BSHD;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.KEY_BIAS;
import static dev.attention4j.internal.check.Trait.KV_LENGTHS;
import static dev.attention4j.internal.check.Trait.LAMBDA_MASK;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.PACKED;
import static dev.attention4j.internal.check.Trait.SINKS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.attention4j.DataType;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Finding;
import dev.attention4j.internal.check.Judge;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ChunkingTest {
    private static final Recipe BASE =
            Recipe.of(DataType.FLOAT32, 200, 70, 3).heads(4, 6, 2).with(ALIBI, SINKS, DROPOUT);
    private static final Footprint INT_INDEXED = new Footprint(Long.MAX_VALUE, Long.MAX_VALUE, Integer.MAX_VALUE);

    static List<Recipe> recipes() {
        return List.of(
                BASE.with(BACKWARD, BIAS, MASK, BSHD),
                BASE.with(BACKWARD, KEY_BIAS, LAMBDA_MASK, KV_LENGTHS, CAUSAL),
                BASE.with(BACKWARD, BIAS, LAMBDA_MASK, PACKED),
                BASE.with(BACKWARD, KEY_BIAS, MASK, PACKED, CAUSAL),
                BASE.with(BIAS, MASK).pagesOf(5));
    }

    @ParameterizedTest
    @MethodSource("recipes")
    void everyRoomDownToTheSmallestGivesTheSameResults(Recipe recipe) {
        Problem problem = problem(recipe);
        Call call = Call.of(recipe.inputs(), recipe.options(), problem.gradients());
        var judge = new Judge(problem);
        Route route = planner(Footprint.UNLIMITED).route(problem, recipe.options());
        try {
            while (route.memoryBytes() > 0) {
                route = planner(Footprint.ofBytes(route.memoryBytes() * 5 / 6)).route(problem, recipe.options());
                Map<Slot, Tensor> outputs = call.targets(call.newResult(), call.newGradients(problem.gradients()));
                outputs.values().forEach(output -> Copier.fill(output, Float.NaN));
                route.run(outputs);
                assertThat(judge.judge(outputs)).as("%d chunks", route.chunks()).allMatch(Finding::isRight);
            }
        } catch (RefusalException tooSmall) {
            assertThat(tooSmall).hasMessageContaining("its smallest chunk");
        }
        assertThat(route.chunks())
                .as("the last rooms cut into the queries of a head")
                .isGreaterThan(4 * 6);
    }

    @Test
    void aSessionLargerThanItsDeviceRunsInChunks() {
        Recipe recipe = BASE.with(BACKWARD, KEY_BIAS, MASK);
        Call call = Call.of(recipe.inputs(), recipe.options(), Set.of(Gradient.values()));
        Route route = planner(Footprint.ofBytes(100_000)).route(call.problem(), recipe.options());
        Map<Slot, Tensor> outputs = call.targets(call.newResult(), call.newGradients(Set.of(Gradient.values())));
        try (ResidentCall resident = route.open()) {
            resident.run(call.problem(), outputs);
        }
        assertThat(route.chunks()).isGreaterThan(1);
        assertThat(new Judge(call.problem()).judge(outputs)).hasSize(7).allMatch(Finding::isRight);
    }

    @Test
    void arraysIndexedByIntSplitAMaskEvenInsideOneHead() {
        assertThat(chunksOfMasked(64, 16, 2048)).isEqualTo(4);
        assertThat(chunksOfMasked(8, 28, 4096)).isEqualTo(2);
        assertThat(chunksOfMasked(1, 1, 70_000)).isEqualTo(4);
    }

    @Test
    void aChunkThatCannotFitGivesTheBytesNeededAndFree() {
        Problem problem = problem(Recipe.of(DataType.FLOAT32, 64, 100, 2));
        assertThatExceptionOfType(RefusalException.class)
                .isThrownBy(() -> planner(Footprint.UNLIMITED)
                        .route(problem, Options.defaults().withMemoryLimit(999)))
                .withMessageContaining("needs 2880 bytes, but 999 are free");
    }

    private static int chunksOfMasked(long batch, long heads, long length) {
        Tensor q = Tensor.placeholder(DataType.FLOAT16, batch, heads, length, 64);
        Inputs inputs = Inputs.of(q, q, q).withMask(Tensor.placeholder(DataType.BOOL, batch, heads, length, length));
        Problem problem = Call.of(inputs, Options.defaults(), Set.of()).problem();
        return planner(INT_INDEXED).route(problem, Options.defaults()).chunks();
    }

    private static Problem problem(Recipe recipe) {
        Inputs inputs = recipe.inputs();
        return Call.of(inputs, recipe.options(), recipe.has(BACKWARD) ? Call.allGradients(inputs) : Set.of())
                .problem();
    }

    private static Planner planner(Footprint room) {
        return new Planner(List.of(SmallDevice.with(room)));
    }
}
