package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.KV_LENGTHS;
import static dev.attention4j.internal.check.Trait.LARGE_SCORES;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.PACKED;
import static dev.attention4j.internal.check.Trait.SINKS;
import static dev.attention4j.internal.check.Trait.SOFTCAP;
import static dev.attention4j.internal.check.Trait.WINDOW;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Mask;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.cuda.sim.SimulatedCuda;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.plan.Planner;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The paths of the {@code mma.sync} kernels that the conformance suite does not take. */
class MmaKernelsTest {
    private static final Planner A100 =
            Simulation.of(Cards.shrunk(Cards.A100, 1)).planner();

    static Stream<Tiling> tilings() {
        return Stream.of(
                new Tiling(16, 16, 32, 3, 2),
                new Tiling(32, 96, 64, 2, 1),
                new Tiling(192, 32, 128, 4, 3),
                new Tiling(128, 256, 256, 1, 70));
    }

    @ParameterizedTest
    @MethodSource("tilings")
    void anyLegalTilingIsRight(Tiling tiling) {
        for (Recipe recipe : List.of(
                Recipe.of(FLOAT16, tiling.splits() > 8 ? 2 : 200, 270, 24).with(MASK, WINDOW, SINKS),
                Recipe.of(BFLOAT16, 5, 300, 16).heads(1, 3, 1).pagesOf(24).with(CAUSAL))) {
            assertRight(A100, recipe.inputs(), recipe.options().withTiling(tiling));
        }
    }

    static Stream<Recipe> backwardCases() {
        return Stream.of(
                Recipe.of(FLOAT16, 140, 150, 64).with(CAUSAL, LARGE_SCORES),
                Recipe.of(BFLOAT16, 70, 90, 128).heads(2, 2, 1).with(KV_LENGTHS, MASK),
                Recipe.of(FLOAT16, 37, 70, 80).heads(3, 1, 1).with(PACKED, SOFTCAP, DROPOUT));
    }

    @ParameterizedTest
    @MethodSource("backwardCases")
    void atomicsGiveTheSameGradients(Recipe recipe) {
        var hopper = new SimulatedCuda(Cards.shrunk(Cards.H100, 1));
        var inVectors =
                new Planner(List.of(new TensorCoreBackend(() -> hopper, new Families(List.of(new MmaFamily())))));
        for (Planner planner : List.of(A100, inVectors)) {
            assertRight(
                    planner, recipe.with(BACKWARD).inputs(), recipe.options().withRepeatable(false));
        }
    }

    @Test
    void everyOptionWorksAtTheLargestHeadSize() {
        Recipe recipe = Recipe.of(BFLOAT16, 70, 70, 256).with(BACKWARD, CAUSAL, SOFTCAP, BIAS, MASK, DROPOUT, SINKS);
        assertRight(Simulation.of(Cards.shrunk(Cards.RTX_4090, 1)).planner(), recipe.inputs(), recipe.options());
    }

    @Test
    void aMaskIsFollowedOverMoreTilesThanAWarpLooksUpAtOnce() {
        Inputs inputs = Recipe.of(FLOAT16, 2, 2300, 16).inputs();
        Mask sparse = Mask.of((_, key) -> key == 3 || key > 2200);
        assertRight(A100, inputs.withMask(sparse), Options.defaults().withTiling(new Tiling(16, 32, 32, 2, 1)));
    }

    /** Each tile raises the maximum: by less than the softmax's headroom, by more, and from a huge value on. */
    @ParameterizedTest
    @ValueSource(floats = {0.02f, 0.5f, 400})
    void scoresMayRiseFromTileToTile(float step) {
        Inputs inputs = Recipe.of(BFLOAT16, 3, 200, 16).inputs();
        Copier.fill(inputs.q(), 1);
        for (int key = 0; key < 200; key++) {
            Copier.fill(inputs.k().select(2, key), key * step / 4);
        }
        assertRight(A100, inputs, Options.defaults().withTiling(new Tiling(16, 32, 32, 1, 2)));
    }

    @ParameterizedTest
    @CsvSource({"2,1,70,1", "1,2,1,1", "1,1,70,45", "2,2,1,45"})
    void theGradientOfTheBiasSumsOverAnyBroadcastAxes(int batch, int heads, int queries, int keys) {
        Inputs inputs = Recipe.of(FLOAT16, 70, 45, 16)
                .heads(2, 2, 1)
                .with(BACKWARD, BIAS, SINKS)
                .inputs();
        Tensor full = inputs.bias().orElseThrow().broadcastTo(2, 2, 70, 45);
        Tensor bias =
                full.slice(0, 0, batch).slice(1, 0, heads).slice(2, 0, queries).slice(3, 0, keys);
        assertRight(A100, inputs.withBias(bias.copyAs(bias.type())), Options.defaults());
    }

    @ParameterizedTest
    @ValueSource(longs = {1L << 40, -(1L << 40)})
    void anOffsetMayLieFarOutsideTheKeys(long offset) {
        Inputs inputs = Recipe.of(FLOAT16, 9, 20, 16).with(BACKWARD).inputs();
        assertRight(A100, inputs, Options.causal().withQueryOffset(offset));
        assertRight(
                A100, inputs, Options.defaults().withQueryOffset(offset).withWindow((1L << 40) - 5, (1L << 40) + 5));
    }

    private static void assertRight(Planner planner, Inputs inputs, Options options) {
        Verdict verdict = new Verifier(planner).verify(inputs, options.withEngine(Engine.TENSOR_CORE));
        assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
    }
}
