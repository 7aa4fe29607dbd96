package dev.attention4j.cli;

import static dev.attention4j.cli.Outcome.attn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Functions as text, over tables in files. Every product of a query and a key is 0. */
class FunctionFlagsTest extends SmallFiles {
    private static final Tensor ZEROS = column(0, 0);

    @Test
    void appliesBothFunctionsAndGivesEachFloatTableItsGradient() {
        Path input = save(
                "in.safetensors",
                Map.of(
                        "q",
                        ZEROS,
                        "k",
                        ZEROS,
                        "v",
                        column(4, 8),
                        "dout",
                        column(1, 1),
                        "table.bonus",
                        Tensor.of(new float[] {0, (float) Math.log(3), 7}),
                        "table.gain",
                        column(1).copyAs(DataType.BFLOAT16),
                        "table.place",
                        Tensor.of(new long[] {0, 1})));

        Map<String, Tensor> results = run("--score=gain[0][h]*bonus[place[j]]+s --visible=place[j]<=p --check", input);

        assertThat(results).containsOnlyKeys("out", "lse", "dq", "dk", "dv", "dtable.bonus", "dtable.gain");
        assertThat(results.get("out").toFloatArray()).containsExactly(new float[] {4, 7}, within(1e-5f));
        assertThat(results.get("dtable.bonus").toFloatArray())
                .containsExactly(new float[] {-0.75f, 0.75f, 0}, within(1e-5f));
        assertThat(results.get("dtable.gain")).hasToString("bf16[1, 1]");
        assertThat(results.get("dtable.gain").get(0, 0)).isCloseTo(0.75f * (float) Math.log(3), within(0.004f));
    }

    @Test
    void madeUpProblemsTakeTablesFromFiles() {
        String table = "table.doc="
                + save(
                        "doc.npy",
                        Map.of(
                                "out",
                                Tensor.of(
                                        IntStream.range(0, 128).map(n -> n / 64).toArray())));
        String problem = " --engine=cpu --shape=1,2,128,8 --visible=doc[p]==doc[j] --score=s/2 ";

        assertThat(attn("explain" + problem + "--block-m=64 --block-n=64", table)
                        .succeeded()
                        .out())
                .endsWith(" # .\n . #\n");
        Outcome timed = attn("bench" + problem + "--seconds=0.001 --pass=both --format=json", table)
                .succeeded();
        assertThat(timed.column("status")).containsExactly("ok");
        assertThat(timed.column("flops")).containsExactly(String.valueOf(14 * 2 * 128 * 64 * 8));
        assertThat(timed.column("workload")).containsExactly("f32 1x2x128x8 score=s/2 visible=doc[p]==doc[j]");
        assertThat(attn("tune" + problem + "--list --format=json", table)
                        .succeeded()
                        .column("visible"))
                .isNotEmpty()
                .containsOnly("doc[p]==doc[j]");
    }

    @Test
    void namesWhatIsWrong() {
        Path plain = save("plain.npz", Map.of("q", ZEROS, "k", ZEROS, "v", ZEROS));
        Path table = save("table.npz", Map.of("table.rel", Tensor.of(new float[3])));

        attn("explain --score=s+*3", plain).ended(2, "column 3");
        attn("explain --score=s+rel[j]", plain).ended(2, "rel");
        attn("explain --visible=s>0", plain).ended(2, "column 1");
        attn("explain --score=s+rel[j]", plain, table, table).ended(2, "is given twice");
        attn("bench --shape=1,1,2,1", plain).ended(2, "may hold only tables");
        assertThat(attn("explain", plain, table).succeeded().err()).contains("is read by no --score or --visible");
    }
}
