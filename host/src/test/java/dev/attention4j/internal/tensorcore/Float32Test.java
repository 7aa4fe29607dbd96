package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.attention4j.Attention;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.problem.Call;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Values that pieces of f16 could not hold, and sums that the tensor cores would let drift. */
class Float32Test {
    private static final Recipe SMALL = Recipe.of(FLOAT32, 40, 70, 24).with(BACKWARD, CAUSAL);

    private final Simulation simulation = Simulation.of(Cards.shrunk(Cards.A100, 1));

    @ParameterizedTest
    @CsvSource({
        "1e30, 1e-30, 1, 1",
        "1e-30, 1e30, 1, 1",
        "1, 1, 1e30, 1e-30",
        "1, 1, 1e-30, 1e30",
        "1e-30, 1e-30, 1e-30, 1",
        "1e15, 1e15, 1e10, 1e10"
    })
    void anyMagnitudeKeepsItsBits(float q, float k, float v, float dout) {
        Inputs inputs = SMALL.inputs();
        scaleRows(inputs.q(), _ -> q);
        scaleRows(inputs.k(), _ -> k);
        scaleRows(inputs.v(), _ -> v);
        scaleRows(inputs.dout().orElseThrow(), _ -> dout);
        simulation.assertRight(inputs, SMALL.options().withScale(0.2 / Math.max(1, q * k)));
    }

    /** Each row of out is dominated by the last value that it sees, and so has a size of its own. */
    @Test
    void smallRowsKeepTheirBitsBesideLargeOnes() {
        Inputs inputs = Recipe.of(FLOAT32, 60, 60, 24).inputs();
        scaleRows(inputs.q(), row -> (float) Math.pow(10, -(row % 20)));
        scaleRows(inputs.k(), row -> (float) Math.pow(10, -(row % 7)));
        scaleRows(inputs.v(), row -> (float) Math.pow(10, row - 30));

        Tensor exact = Attention.forward(inputs, Options.causal().withEngine(Engine.REFERENCE))
                .out();
        Tensor actual = forward(inputs, Options.causal());
        for (int row = 0; row < 60; row++) {
            assertThat(actual.select(2, row).toFloatArray())
                    .containsExactly(exact.select(2, row).toFloatArray(), within((float) Math.pow(10, row - 30 - 6)));
        }
    }

    /** Added up by the tensor cores alone, the values would come out too small by a thousandth. */
    @Test
    void aSumOverManyKeysDoesNotDrift() {
        Inputs inputs = Recipe.of(FLOAT32, 1, 100_000, 2).inputs();
        Copier.fill(inputs.v(), 0.7f);
        Options unsplit = Options.defaults().withTiling(new Tiling(16, 64, 32, 1, 1));
        assertThat(forward(inputs, unsplit).toFloatArray()).containsExactly(new float[] {0.7f, 0.7f}, within(2e-6f));
    }

    private Tensor forward(Inputs inputs, Options options) {
        Call call = Call.of(inputs, options, Set.of());
        Result result = call.newResult();
        simulation.route(inputs, options, Set.of()).run(call.targets(result));
        return result.out();
    }

    private static void scaleRows(Tensor tensor, IntFunction<Float> factor) {
        float[] values = tensor.toFloatArray();
        IntStream.range(0, values.length).forEach(n -> values[n] *= factor.apply(n / (int) tensor.size(3)));
        tensor.copyFrom(Tensor.of(values, tensor.shape()));
    }
}
