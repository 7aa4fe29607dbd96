package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.SINKS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Values at which 16-bit kernels go wrong, on both families. */
@ParameterizedClass
@MethodSource("cards")
record KernelNumbersTest(CudaDevice card) {
    private static final Set<Gradient> QKV = Set.of(Gradient.Q, Gradient.K, Gradient.V);

    static Stream<CudaDevice> cards() {
        return Stream.of(Cards.shrunk(Cards.A100, 1), Cards.shrunk(Cards.H100, 1));
    }

    /** The mean cancels in dS, so any error that it multiplies swamps dq and dk. */
    @ParameterizedTest
    @CsvSource({"BFLOAT16, 24, 0, 0.01", "BFLOAT16, 128, 0, 0.01", "FLOAT16, 64, 0, 0.002", "BFLOAT16, 24, 2, 0.01"})
    void gradientsStayExactWhereValuesShareAMean(DataType type, int size, int splits, double error) {
        Inputs inputs = Recipe.of(type, 70, 140, size).with(BACKWARD).inputs();
        change(inputs.v(), value -> value + 100);
        assertNear(inputs, Options.causal().withTiling(Tiling.AUTO.withSplits(splits)), error);
    }

    /** The reference lags behind the peak, whose weight is then rounded like any other. */
    @Test
    void aPeakedRowGivesItsValueWhereBackwardFollows() {
        Inputs inputs = Recipe.of(BFLOAT16, 70, 300, 64).with(BACKWARD).inputs();
        Copier.fill(inputs.q(), 1);
        Copier.fill(inputs.k(), -4);
        Copier.fill(inputs.k().select(2, 0), 0);
        Copier.fill(inputs.k().select(2, 299), 0.52f);
        inputs.v().select(2, 0).copyFrom(inputs.v().select(2, 299));
        Tensor out =
                run(Simulation.of(card).planner(), inputs, Options.defaults()).get(Slot.OUT);
        assertThat(out.select(2, 69).toFloatArray())
                .containsExactly(inputs.v().select(2, 0).toFloatArray());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theGradientOfTheScoresMayPassTheRangeOfF16(boolean repeatable) {
        Inputs inputs = Recipe.of(FLOAT16, 70, 140, 64).with(BACKWARD).inputs();
        change(inputs.q(), value -> value / 32);
        change(inputs.k(), value -> value / 32);
        change(inputs.v(), value -> value * (repeatable ? 8192 : 128));
        change(inputs.dout().orElseThrow(), value -> value * 4096);
        assertNear(inputs, Options.defaults().withScale(0x1p-8).withRepeatable(repeatable), 0.002);
    }

    @Test
    void theLseMayHaveAGradient() {
        Recipe recipe = Recipe.of(BFLOAT16, 70, 40, 20).heads(1, 2, 1).with(BACKWARD, CAUSAL, SINKS);
        Tensor dlse = Recipe.of(FLOAT32, 70, 1, 1).heads(1, 2, 1).inputs().q().select(3, 0);
        assertRight(recipe.inputs().withDlse(dlse), recipe.options());
    }

    @Test
    void backwardMayCoverAPartOfTheKeys() {
        Recipe recipe = Recipe.of(FLOAT16, 70, 90, 20).heads(1, 2, 1).with(BACKWARD, SINKS, DROPOUT);
        Inputs all = recipe.inputs();
        Result total = Attention.forward(all, recipe.options().withEngine(Engine.REFERENCE));
        Inputs part = Inputs.of(all.q(), all.k().slice(2, 0, 50), all.v().slice(2, 0, 50))
                .withSinks(all.sinks().orElseThrow())
                .withDout(all.dout().orElseThrow())
                .withTotal(new Result(total.out().copyAs(FLOAT32), total.lse()));
        assertRight(part, recipe.options());
    }

    @Test
    void eachSequenceMayHaveItsOwnSlopes() {
        Inputs inputs =
                Recipe.of(FLOAT16, 70, 40, 16).heads(2, 2, 1).with(BACKWARD).inputs();
        assertRight(inputs.withAlibiSlopes(Tensor.of(new float[] {0.5f, 0.1f, 0, 2}, 2, 2)), Options.defaults());
    }

    /** A row of the bias is read in pairs, and a single column is not. */
    @ParameterizedTest
    @ValueSource(ints = {40, 1})
    void aBiasOfMinusInfinityHidesANaN(int columns) {
        Inputs inputs = Recipe.of(BFLOAT16, 70, 40, 16).inputs();
        Copier.fill(inputs.k().select(2, 0), Float.NaN);
        Tensor bias = Tensor.allocate(FLOAT32, columns);
        bias.set(Float.NEGATIVE_INFINITY, 0);
        assertRight(inputs.withBias(bias), Options.defaults());
    }

    @Test
    void aSinkMayBeInfinite() {
        Inputs inputs =
                Recipe.of(BFLOAT16, 70, 40, 16).heads(1, 2, 1).with(BACKWARD).inputs();
        assertRight(inputs.withSinks(Tensor.of(new float[] {Float.POSITIVE_INFINITY, 1}, 2)), Options.causal());
    }

    private void assertRight(Inputs inputs, Options options) {
        Simulation.of(card).assertRight(inputs, options);
    }

    /** Holds each gradient's error against its largest element. */
    private void assertNear(Inputs inputs, Options options, double error) {
        Map<Slot, Tensor> exact =
                run(Planner.INSTALLED, inputs, options.withTiling(Tiling.AUTO).withEngine(Engine.REFERENCE));
        Map<Slot, Tensor> actual = run(Simulation.of(card).planner(), inputs, options.withEngine(Engine.TENSOR_CORE));
        for (Gradient gradient : QKV) {
            float[] expected = exact.get(Slot.of(gradient)).toFloatArray();
            double largest = IntStream.range(0, expected.length)
                    .mapToDouble(n -> Math.abs(expected[n]))
                    .max()
                    .orElseThrow();
            assertThat(largest).isFinite();
            assertThat(actual.get(Slot.of(gradient)).toFloatArray())
                    .containsExactly(expected, within((float) (error * largest)));
        }
    }

    private static Map<Slot, Tensor> run(Planner planner, Inputs inputs, Options options) {
        Call call = Call.of(inputs, options, QKV);
        Map<Slot, Tensor> outputs = call.targets(call.newResult(), call.newGradients(QKV));
        planner.route(call.problem(), options).run(outputs);
        return outputs;
    }

    private static void change(Tensor tensor, UnaryOperator<Float> function) {
        float[] values = tensor.toFloatArray();
        IntStream.range(0, values.length).forEach(n -> values[n] = function.apply(values[n]));
        tensor.copyFrom(Tensor.of(values, tensor.shape()));
    }
}
