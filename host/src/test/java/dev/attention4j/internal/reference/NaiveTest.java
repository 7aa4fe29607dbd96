package dev.attention4j.internal.reference;

import static dev.attention4j.internal.check.Trait.ALIBI;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.KEY_BIAS;
import static dev.attention4j.internal.check.Trait.KV_LENGTHS;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.PACKED;
import static dev.attention4j.internal.check.Trait.SINKS;
import static dev.attention4j.internal.check.Trait.SOFTCAP;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class NaiveTest {
    private static final Options PLAIN =
            Options.defaults().withEngine(Engine.REFERENCE).withScale(1);

    /** Two queries of 1 against keys whose scores are ln 1, ln 2 and ln 5. */
    private static final Inputs SMALL = Inputs.of(
            Tensor.of(new float[] {1, 1}, 1, 1, 2, 1),
            Tensor.of(new float[] {0, (float) Math.log(2), (float) Math.log(5)}, 1, 1, 3, 1),
            Tensor.of(new float[] {8, 16, -8}, 1, 1, 3, 1));

    @Test
    void weighsValuesByTheSoftmaxOfTheScores() {
        assertForward(SMALL, PLAIN, new float[] {0, 0}, 8, 8);
    }

    @Test
    void theLastQuerySeesTheLastKeyUnlessTheOffsetSaysOtherwise() {
        assertForward(SMALL, PLAIN.withCausal(true), new float[] {40 / 3f, 0}, 3, 8);
        assertForward(SMALL, PLAIN.withCausal(true).withQueryOffset(0), new float[] {8, 40 / 3f}, 1, 3);
        assertForward(SMALL, PLAIN.withCausal(true).withQueryOffset(-1), new float[] {0, 8}, 0, 1);
    }

    @Test
    void aWindowIncludesBothEnds() {
        assertForward(SMALL, PLAIN.withWindow(0, 1), new float[] {-8 / 7f, -8}, 7, 5);
    }

    @Test
    void aSinkTakesWeightAndGivesNoValue() {
        Inputs sunk = SMALL.withSinks(Tensor.of(new float[] {(float) Math.log(7)}));
        assertForward(sunk, PLAIN.withCausal(true).withQueryOffset(-1), new float[] {0, 1}, 7, 8);
    }

    @Test
    void alibiHalvesTheWeightAtEachStepForASlopeOfLnTwo() {
        Inputs sloped = SMALL.withAlibiSlopes(Tensor.of(new float[] {(float) Math.log(2)}));
        assertForward(sloped, PLAIN, new float[] {16 / 5f, -22 / 6.25f}, 5, 6.25f);
    }

    @Test
    void theBiasIsAddedAfterTheSoftcap() {
        Inputs biased = SMALL.withBias(Tensor.of(new float[] {(float) Math.log(2), 0, 0}));
        assertForward(biased, PLAIN.withSoftcap(1e-9), new float[] {6, 6}, 4, 4);
    }

    @Test
    void writesTheWeights() {
        Tensor weights = Tensor.allocate(DataType.FLOAT32, 1, 1, 2, 3);
        Naive.weights(Call.of(SMALL, PLAIN.withCausal(true), Set.of()).problem(), weights);
        assertThat(weights.toFloatArray())
                .containsExactly(new float[] {1 / 3f, 2 / 3f, 0, 1 / 8f, 2 / 8f, 5 / 8f}, within(1e-6f));
    }

    static List<Recipe> differentiable() {
        Recipe small =
                Recipe.of(DataType.FLOAT32, 4, 5, 3).valueSize(2).heads(2, 2, 1).with(BACKWARD);
        Recipe everything = small.with(CAUSAL, SOFTCAP, DROPOUT, ALIBI, SINKS, KEY_BIAS, MASK);
        return List.of(small, everything, everything.with(PACKED), everything.with(KV_LENGTHS));
    }

    @ParameterizedTest
    @MethodSource("differentiable")
    void gradientsAgreeWithFiniteDifferences(Recipe recipe) {
        Inputs inputs = recipe.inputs();
        Options options = recipe.options().withEngine(Engine.REFERENCE);
        Gradients gradients = Attention.backward(inputs, options);
        Call call = Call.of(inputs, options, gradients.present());
        for (Gradient gradient : gradients.present()) {
            Tensor input = call.like(Slot.of(gradient));
            float[] analytic = gradients.get(gradient).toFloatArray();
            for (int n = 0; n < analytic.length; n++) {
                assertThat((double) analytic[n])
                        .as("%s[%d]", gradient, n)
                        .isCloseTo(slope(inputs, options, input.reshape(input.elements()), n), within(3e-4));
            }
        }
    }

    private static double slope(Inputs inputs, Options options, Tensor flat, int index) {
        float step = 1f / 256;
        float value = flat.get(index);
        flat.set(value + step, index);
        double above = loss(inputs, options);
        flat.set(value - step, index);
        double below = loss(inputs, options);
        flat.set(value, index);
        return (above - below) / (2 * step);
    }

    private static double loss(Inputs inputs, Options options) {
        float[] out = Attention.forward(inputs, options).out().toFloatArray();
        float[] dout = inputs.dout().orElseThrow().toFloatArray();
        double loss = 0;
        for (int n = 0; n < out.length; n++) {
            loss += (double) out[n] * dout[n];
        }
        return loss;
    }

    private static void assertForward(Inputs inputs, Options options, float[] out, float... denominators) {
        Result result = Attention.forward(inputs, options);
        assertThat(result.out().toFloatArray()).containsExactly(out, within(1e-5f));
        for (int row = 0; row < denominators.length; row++) {
            assertThat((float) Math.exp(result.lse().get(0, 0, row))).isCloseTo(denominators[row], within(1e-5f));
        }
    }
}
