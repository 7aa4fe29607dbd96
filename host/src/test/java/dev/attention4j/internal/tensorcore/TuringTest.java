package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.F32_QUERY;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.SINKS;
import static dev.attention4j.internal.check.Trait.SOFTCAP;

import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.cuda.sim.Cards;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The kernels for sm_75, with its older instructions and its 64 KB. */
class TuringTest {
    private final Simulation simulation = Simulation.of(Cards.shrunk(Cards.T4, 2));

    static Stream<Recipe> cases() {
        return Stream.of(
                Recipe.of(FLOAT16, 70, 90, 128).with(BACKWARD, CAUSAL),
                Recipe.of(FLOAT16, 40, 50, 256).with(BACKWARD, MASK),
                Recipe.of(FLOAT32, 40, 50, 128).with(BACKWARD, CAUSAL, SOFTCAP, BIAS, DROPOUT, SINKS),
                Recipe.of(FLOAT16, 1, 600, 40).heads(2, 4, 1).pagesOf(16),
                Recipe.of(BFLOAT16, 20, 70, 40).with(Trait.INT8, Trait.TOKEN_SCALES),
                Recipe.of(FLOAT32, 5, 40, 512).with(CAUSAL),
                Recipe.of(FLOAT32, 2, 20, 576).valueSize(512).with(Trait.LATENT),
                Recipe.of(BFLOAT16, 2, 90, 40).with(F32_QUERY));
    }

    @ParameterizedTest
    @MethodSource("cases")
    void isRight(Recipe recipe) {
        simulation.assertRight(recipe.inputs(), recipe.options());
    }

    @Test
    void addsAtomically() {
        simulation.assertRight(
                Recipe.of(FLOAT16, 70, 90, 128).with(BACKWARD).inputs(),
                Options.defaults().withRepeatable(false));
    }

    @Test
    void roundsTheGradientOfABiasInBf16() {
        Inputs inputs = Recipe.of(FLOAT16, 20, 30, 16).with(BACKWARD, BIAS).inputs();
        simulation.assertRight(inputs.withBias(inputs.bias().orElseThrow().copyAs(BFLOAT16)), Options.defaults());
    }
}
