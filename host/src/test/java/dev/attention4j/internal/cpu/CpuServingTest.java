package dev.attention4j.internal.cpu;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.memory.Copier;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Other ways to store the same keys and values, which must all give the bits of plain floats. */
class CpuServingTest {
    private static final Options CPU = Options.causal().withEngine(Engine.CPU);

    @ParameterizedTest
    @ValueSource(ints = {1, 40})
    void keysBehindTheWindowAreNeverRead(int queries) {
        Inputs inputs = Recipe.of(BFLOAT16, queries, 700, 16).inputs();
        Options window = CPU.withWindow(301, 0);
        float[] expected = out(inputs, window);

        Copier.fill(inputs.k().slice(2, 0, 700 - queries - 301), Float.NaN);
        Copier.fill(inputs.v().slice(2, 0, 700 - queries - 301), Float.NaN);

        assertThat(out(inputs, window)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({"FLOAT8_E4M3, 1, 64", "FLOAT8_E4M3, 40, 19", "INT8, 1, 19", "INT8, 40, 64"})
    void eightBitsStandForThemselvesTimesTheirScales(DataType type, int queries, int size) {
        Inputs floats = Recipe.of(FLOAT32, queries, 300, size).heads(2, 4, 2).inputs();
        Tensor k = floats.k().copyAs(type);
        Tensor v = floats.v().copyAs(type);
        Tensor kScale = scales(2, 2, 300);
        Tensor vScale = scales(1, 2, 1);

        assertThat(out(Inputs.of(floats.q(), k, v).withScales(kScale, vScale), CPU))
                .isEqualTo(out(Inputs.of(floats.q(), times(k, kScale), times(v, vScale)), CPU));
        assertThat(out(Inputs.of(floats.q(), k, v), CPU))
                .isEqualTo(out(Inputs.of(floats.q(), k.copyAs(FLOAT32), v.copyAs(FLOAT32)), CPU));
    }

    @ParameterizedTest
    @CsvSource({"BFLOAT16, 1", "FLOAT32, 9", "FLOAT8_E4M3, 1", "INT8, 9"})
    void latentValuesAreTheStartOfTheKeys(DataType type, int queries) {
        Inputs floats = Recipe.of(FLOAT32, queries, 300, 72).heads(2, 4, 1).inputs();
        Tensor k = floats.k().copyAs(type);
        Inputs latent = Inputs.latent(floats.q(), k, 37);
        Inputs apart = Inputs.of(floats.q(), k, k.slice(3, 0, 37).copyAs(type));

        assertThat(out(latent, CPU)).isEqualTo(out(apart, CPU));
        if (type.bytes() == 1) {
            Tensor kScale = scales(2, 1, 300);
            Tensor vScale = scales(1, 1, 300);
            assertThat(out(latent.withScales(kScale, vScale), CPU))
                    .isEqualTo(out(apart.withScales(kScale, vScale), CPU));
        }
    }

    /** Returns powers of two, by which it is the same to multiply elements or their products. */
    private static Tensor scales(int batch, int heads, int keys) {
        float[] scales = new float[batch * heads * keys];
        var random = new Random(scales.length);
        for (int n = 0; n < scales.length; n++) {
            scales[n] = Math.scalb(1f, -random.nextInt(3));
        }
        return Tensor.of(scales, batch, heads, keys);
    }

    private static Tensor times(Tensor codes, Tensor scales) {
        float[] values = codes.toFloatArray();
        float[] factors =
                scales.broadcastTo(codes.size(0), codes.size(1), codes.size(2)).toFloatArray();
        for (int n = 0; n < values.length; n++) {
            values[n] *= factors[n / (int) codes.size(3)];
        }
        return Tensor.of(values, codes.shape());
    }

    private static float[] out(Inputs inputs, Options options) {
        return Attention.forward(inputs, options).out().toFloatArray();
    }
}
