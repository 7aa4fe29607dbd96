package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.kernels.attention.Variant.Feature;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Masks of floats, whose hidden tiles are skipped only where that changes no result. */
class BiasScreeningTest {
    private static final int QUERIES = 257;
    private static final int KEYS = 515;
    private static final Recipe RECIPE = Recipe.of(FLOAT16, QUERIES, KEYS, 8).heads(1, 4, 2);
    private static final float LOWEST_F16 = -65_504;

    private final Simulation hopper = Simulation.of(Cards.shrunk(Cards.H100, 1));

    private interface Pattern {
        float at(int query, int key);
    }

    /** Queries 64 to 69 see only the lowest value, and so all keys alike. */
    @Test
    void aCausalMaskWithPaddingGivesTheSameResults() {
        Inputs inputs = RECIPE.with(BACKWARD)
                .inputs()
                .withBias(bias(
                        FLOAT32, (query, key) -> key > query || (query >= 64 && query < 70) ? -Float.MAX_VALUE : 0));
        assertScreened(inputs, Options.defaults());
    }

    /** Were those tiles visited, their values would make the result a NaN. */
    @Test
    void tilesOfMinusInfinityAreSkipped() {
        Inputs inputs = RECIPE.inputs()
                .withBias(bias(BFLOAT16, (_, key) -> key < 256 ? 0.5f * (key >> 7) : Float.NEGATIVE_INFINITY));
        Copier.fill(inputs.v().slice(2, 256, KEYS), Float.NaN);
        Call call = Call.of(inputs, Options.defaults(), Set.of());
        Result result = call.newResult();

        Simulation.of(Cards.shrunk(Cards.A100, 1))
                .route(inputs, Options.defaults(), Set.of())
                .run(call.targets(result));

        Inputs visible = Inputs.of(
                        inputs.q(), inputs.k().slice(2, 0, 256), inputs.v().slice(2, 0, 256))
                .withBias(inputs.bias().orElseThrow().slice(1, 0, 256));
        float[] expected = Attention.forward(visible, Options.defaults().withEngine(Engine.REFERENCE))
                .out()
                .toFloatArray();
        assertThat(result.out().toFloatArray()).containsExactly(expected, within(2e-3f));
    }

    @Test
    void aScoreMayOutweighTheLowestValueOfF16() {
        Inputs inputs = RECIPE.inputs().withBias(bias(FLOAT16, (_, key) -> key < 128 ? 0 : LOWEST_F16));
        Copier.fill(inputs.q().select(2, 200), 200);
        Copier.fill(inputs.k().select(2, 400), 200);
        assertScreened(inputs, Options.defaults());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aNaNUnderAFiniteBiasStillShows(boolean inValues) {
        Inputs inputs = RECIPE.inputs()
                .withBias(bias(
                        FLOAT16,
                        (query, key) ->
                                !inValues && query == 9 && key == 400 ? Float.NaN : key < 128 ? 0 : LOWEST_F16));
        inputs.v().set(inValues ? Float.NaN : 1, 0, 1, 400, 3);
        assertScreened(inputs, Options.defaults());
    }

    @Test
    void aHighBiasOutsideTheWindowHidesNothing() {
        Inputs inputs = RECIPE.inputs().withBias(bias(FLOAT32, (_, key) -> key < 128 ? 0 : -1000));
        assertScreened(inputs, Options.causal().withWindow(100, 0));
    }

    private void assertScreened(Inputs inputs, Options options) {
        Job job = Job.of(
                Call.of(inputs, options, Set.of()).problem(),
                hopper.cuda().devices().getFirst());
        assertThat(job.variant().features()).contains(Feature.SCREENED_BIAS);
        hopper.assertRight(inputs, options);
    }

    private static Tensor bias(DataType type, Pattern pattern) {
        float[] values = new float[QUERIES * KEYS];
        IntStream.range(0, values.length).forEach(n -> values[n] = pattern.at(n / KEYS, n % KEYS));
        return Tensor.of(values, QUERIES, KEYS).copyAs(type);
    }
}
