package dev.attention4j.cli;

import static dev.attention4j.cli.Outcome.attn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** 8-bit and latent keys in files. The one query weighs its two keys as 1 to 3. */
class ServingFilesTest extends SmallFiles {
    private static final float LOG_3 = (float) Math.log(3);

    @ParameterizedTest
    @CsvSource({"FLOAT8_E4M3,in.safetensors", "INT8,in.safetensors", "INT8,in.npz"})
    void multipliesEightBitElementsByTheirScales(DataType type, String name) {
        Map<String, Tensor> inputs = Map.of(
                "q", column(LOG_3),
                "k", column(0, -4).copyAs(type),
                "v", column(8, 2).copyAs(type),
                "k_scale", Tensor.of(new float[] {-0.25f}).reshape(),
                "v_scale", Tensor.of(new float[] {0.5f, 4}));

        assertThat(run("--check", save(name, inputs)).get("out").get(0, 0)).isCloseTo(7, within(1e-5f));
    }

    @Test
    void latentValuesHaveTheScaleOfTheirKeys() {
        Map<String, Tensor> inputs = Map.of(
                "q", Tensor.of(new float[] {0, LOG_3}, 1, 2),
                "k", Tensor.of(new float[] {8, 0, 16, 2}, 2, 2).copyAs(DataType.INT8),
                "k_scale", Tensor.of(new float[] {0.5f}));

        Map<String, Tensor> results = run("--value-size=1 --scale=1", save("in.npz", inputs));

        assertThat(results.get("out").toFloatArray()).containsExactly(new float[] {7}, within(1e-5f));
    }

    @Test
    void theGradientOfLatentKeysHasThatOfTheirValues() {
        Map<String, Tensor> inputs = Map.of(
                "q", Tensor.of(new float[] {0, LOG_3}, 1, 2),
                "k", Tensor.of(new float[] {4, 0, 8, 1}, 2, 2),
                "dout", column(1));

        Map<String, Tensor> results = run("--value-size=1 --scale=1 --check", save("in.npz", inputs));

        assertThat(results).containsOnlyKeys("out", "lse", "dq", "dk");
        assertThat(results.get("dk").toFloatArray())
                .containsExactly(new float[] {0.25f, -0.75f * LOG_3, 0.75f, 0.75f * LOG_3}, within(1e-5f));
    }

    @Test
    void namesWhatIsWrong() {
        Tensor one = column(1);
        Path plain = save("plain.npz", Map.of("q", one, "k", one, "v", one));
        Path scaled = save("scaled.npz", Map.of("q", one, "k", one, "v", one, "v_scale", Tensor.of(new float[1])));
        Path narrow = save("narrow.safetensors", Map.of("q", one.copyAs(DataType.FLOAT8_E4M3), "k", one, "v", one));

        attn("explain --value-size=1", plain).ended(2, "there is a v too");
        attn("explain --value-size=2", save("latent.npz", Map.of("q", one, "k", one)))
                .ended(2, "the value size must be from 0 to");
        attn("explain", scaled).ended(2, "is for fp8 or int8 keys and values");
        attn("explain", narrow).ended(2, "only k and v may be fp8");
    }
}
