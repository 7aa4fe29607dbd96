package dev.attention4j.cli;

import static dev.attention4j.cli.Outcome.attn;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Tensor;
import dev.attention4j.cli.files.Format;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code bench} and {@code tune} on files. A visible score of head size 8 is 32 operations. */
class FileWorkloadTest {
    private static final String BENCH = "bench --engine=cpu --seconds=0.001 --format=json";

    private final Random random = new Random(1);

    @TempDir
    Path folder;

    @Test
    void countsTheScoresThatTheMaskAndTheLengthsShow() {
        boolean[] everyThird = new boolean[150];
        for (int key = 0; key < everyThird.length; key += 3) {
            everyThird[key] = true;
        }
        Path file = file(
                new long[] {2, 3, 10, 8},
                new long[] {2, 3, 150, 8},
                Map.of(
                        "mask", Tensor.copyOf(everyThird),
                        "kv_lengths", Tensor.of(new int[] {150, 70}),
                        "bias", random(10, 150)));

        Outcome outcome = attn(BENCH + " --pass=forward,backward", file).succeeded();

        int forward = 32 * 3 * 10 * (50 + 24);
        assertThat(outcome.column("status")).containsExactly("ok", "ok");
        assertThat(outcome.column("flops")).map(Integer::valueOf).containsExactly(forward, forward * 5 / 2);
        assertThat(outcome.column("workload")).containsOnly("f32 2x3x10x8 kv-length=150 from own.safetensors");
        assertThat(attn(BENCH + " --list --window=2,0", file).column("flops"))
                .containsExactly(String.valueOf(32 * 3 * 10 * 2));
    }

    @Test
    void timesBothPassesOfPackedSequencesThatBringADout() {
        long[] rows = {12, 2, 8};
        Tensor offsets = Tensor.of(new int[] {0, 0, 3, 12, 12});
        Path file = file(rows, rows, Map.of("q_offsets", offsets, "kv_offsets", offsets, "dout", random(rows)));

        Outcome outcome = attn(BENCH + " --causal", file).succeeded();

        assertThat(outcome.column("pass")).containsExactly("both");
        assertThat(outcome.column("flops")).containsExactly(String.valueOf(32 * 2 * (6 + 45) * 7 / 2));
    }

    @Test
    void sweepsTheTilingsOfAFile() {
        long[] rows = {100, 8};
        Path file = file(rows, rows, Map.of());

        Outcome outcome = attn(
                        "tune --engine=cpu --seconds=0.001 --format=json --no-save --causal --block-m=50 --block-n=50",
                        file)
                .succeeded();

        assertThat(outcome.column("status")).containsExactly("ok", "ok");
        assertThat(outcome.column("tiles_visited")).containsExactlyInAnyOrder("1", "3");
    }

    @Test
    void refusesFlagsThatContradictTheFilesAndNeverWritesOverThem() {
        long[] rows = {4, 8};
        Path file = file(rows, rows, Map.of());

        attn(BENCH + " --shape=1,1,4,8", file).ended(2, "either input files or a --shape");
        attn(BENCH + " --dtype=bf16", file).ended(2, "their own sizes");
        attn(BENCH, file, "--json", file).ended(2, "would replace the input");
        attn(BENCH, file(new long[] {0, 8}, rows, Map.of())).ended(2, "nothing to time");
    }

    private Path file(long[] queries, long[] keys, Map<String, Tensor> more) {
        var tensors = new LinkedHashMap<>(Map.of("q", random(queries), "k", random(keys), "v", random(keys)));
        tensors.putAll(more);
        Path file = folder.resolve("own.safetensors");
        Format.SAFETENSORS.write(file, tensors);
        return file;
    }

    private Tensor random(long... shape) {
        float[] values = new float[(int) Arrays.stream(shape).reduce(1, Math::multiplyExact)];
        for (int n = 0; n < values.length; n++) {
            values[n] = (float) random.nextGaussian();
        }
        return Tensor.of(values, shape);
    }
}
