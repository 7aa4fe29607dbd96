package dev.attention4j.cli;

import static dev.attention4j.cli.Outcome.attn;
import static dev.attention4j.cli.files.Samples.npy;
import static dev.attention4j.cli.files.Samples.npz;
import static dev.attention4j.cli.files.Samples.save;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.cli.files.Format;
import dev.attention4j.cli.files.StoredTensor;
import dev.attention4j.cli.files.TensorFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** With head size 1, the second query weighs the values 4 and 8 as 1 to 3, and the first weighs them equally. */
class RunCommandTest {
    private static final double[] Q = {0, Math.log(3)};
    private static final double[] K = {0, 1};
    private static final double[] V = {4, 8};
    private static final double INFINITY = Double.POSITIVE_INFINITY;

    @TempDir
    Path folder;

    private Path output;

    @BeforeEach
    void nameTheOutput() {
        output = folder.resolve("the output.safetensors");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "--layout=bhsd | 6 | 7",
                "--causal | 4 | 7",
                "--causal --query-offset=-1 | 0 | 4",
                "--window=0,-1 | 6 | 8",
                "--scale=-1 | 6 | 5",
                "--softcap=1e-6 | 6 | 6",
                "--engine=reference | 6 | 7",
                "--device=cpu --block-m=1 --block-n=1 --threads=2 | 6 | 7"
            })
    void followsEachFlag(String flags, float first, float second) {
        Outcome outcome = attn("run " + flags, input(Map.of()), "-o", output).succeeded();

        assertThat(outcome.out() + outcome.err()).isEmpty();
        assertOut(first, second);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "2,1 | bhsd | [2]",
                "2,1 | bshd | [2]",
                "1,2,1 | bhsd | [1, 2]",
                "2,1,1 | bshd | [2, 1]",
                "1,2,1,1 | bshd | [1, 2, 1]"
            })
    void keepsTheRankOfItsInputs(String shape, String layout, String lseShape) {
        Map<String, byte[]> arrays = Map.of(
                "Query",
                npy("<f8", shape, Q),
                "KEY",
                npy("<f4", shape, K),
                "value",
                npy("<f4", shape, V),
                "dOut",
                npy("<f4", shape, 1, 1));

        Outcome outcome = attn("run --layout=" + layout, save(folder.resolve("in.npz"), npz(arrays)), "-o", output)
                .succeeded();

        assertThat(outcome.err()).isEqualToIgnoringNewLines("attn: note: float64 is taken as f32 for q");
        assertOut(6, 7);
        assertThat(results().get("lse")).hasToString("f32" + lseShape);
        assertThat(results().get("dv")).hasToString("f32[" + shape.replace(",", ", ") + "]");
        assertThat(results().get("dv").toFloatArray()).containsExactly(new float[] {0.75f, 1.25f}, within(1e-5f));
    }

    static Stream<Arguments> masksOfTheSecondKey() {
        return Stream.of(
                arguments(npy("|b1", "2,", 1, 0), false),
                arguments(npy("|u1", "2,", 255, 0), false),
                arguments(npy(">i8", "1, 2", 1, 0), false),
                arguments(npy("<f4", "2,", 0, -INFINITY), true),
                arguments(npy("<f2", "2,", 0, -65504), true),
                arguments(npy("<f4", "2,", 0, -Float.MAX_VALUE), true),
                arguments(npy("<f8", "2,", 0, -Double.MAX_VALUE), true));
    }

    @ParameterizedTest
    @MethodSource("masksOfTheSecondKey")
    void takesMasksAsPeopleSaveThem(byte[] mask, boolean isBias) {
        Outcome outcome =
                attn("run", input(Map.of("attn_mask", mask)), "-o", output).succeeded();

        assertThat(outcome.err().contains("is taken as a bias")).isEqualTo(isBias);
        assertOut(4, 4);
    }

    @ParameterizedTest
    @ValueSource(strings = {"<i8", "<i4", ">i2", "|i1", "|u1", "|b1"})
    void takesATokenizersMaskOfAnyIntegerType(String type) {
        String input = input(withBatch(2, "attention_mask", npy(type, "2, 2", 0, 1, 1, 0)));

        assertThat(attn("run --causal", input, "-o", output).succeeded().err()).isEmpty();
        assertOut(0, 8, 4, 4);
    }

    @Test
    void takesABiasUnderItsOtherName() {
        attn("run", input(Map.of("attn_bias", npy("<f4", "2,", Math.log(3), 0))), "-o", output)
                .succeeded();

        assertOut(5, 6);
    }

    @Test
    void warnsOfAMaskThatMayHaveARowForEachSequence() {
        Outcome outcome = attn("run", input(withBatch(2, "mask", npy("|b1", "2, 2", 0, 1, 1, 0))), "-o", output);

        assertThat(outcome.succeeded().err()).contains("warning", "a row for each query", "name it attention_mask");
        assertOut(8, 4, 8, 4);
    }

    @Test
    void keepsSeveralBatchAxesInEveryResult() {
        byte[] rows = npy("<f4", "2, 1, 1, 2, 1", 4, 8, 1, 3);
        byte[] zeros = npy("<f4", "2, 1, 1, 2, 1", 0, 0, 0, 0);

        attn("run --weights --check", input(Map.of("q", zeros, "k", zeros, "v", rows, "dout", rows)), "-o", output)
                .succeeded();

        assertOut(6, 6, 2, 2);
        assertThat(results().get("dv")).hasToString("f32[2, 1, 1, 2, 1]");
        assertThat(results().get("weights")).hasToString("f32[2, 1, 1, 2, 2]");
    }

    /** The gradient of lse by a key is its weight times the query. */
    @Test
    void takesTheGradientOfLse() {
        attn(
                        "run",
                        input(Map.of("dout", npy("<f4", "2, 1", 0, 0), "dlse", npy("<f4", "2,", 0, 4 / Q[1]))),
                        "-o",
                        output)
                .succeeded();

        assertThat(results().get("dk").toFloatArray()).containsExactly(new float[] {1, 3}, within(1e-5f));
    }

    @Test
    void givesOnlyGradientsForAPartOfTheKeys() {
        String secondKey = input(Map.of(
                "k", npy("<f4", "1, 1", 1),
                "v", npy("<f4", "1, 1", 8),
                "dout", npy("<f4", "2, 1", 1, 1),
                "total_out", npy("<f4", "2, 1", 6, 7),
                "total_lse", npy("<f4", "2,", Math.log(2), Math.log(4))));

        attn("run --check", secondKey, "-o", output).succeeded();

        assertThat(results()).containsOnlyKeys("dq", "dk", "dv");
        assertThat(results().get("dv").get(0, 0)).isCloseTo(1.25f, within(1e-5f));
        attn("run", secondKey, "-o", folder.resolve("out.npy")).ended(2, "leaves only gradients");
    }

    static Stream<Arguments> badTensors() {
        byte[] zeros = npy("<f4", "2,", 0, 0);
        return Stream.of(
                arguments("'mask': a float mask of 0 and 1 is ambiguous", Map.of("mask", npy("<f4", "2,", 1, 0))),
                arguments("holds -1.0E9; name it bias", Map.of("mask", npy("<f4", "2,", 0, -1e9))),
                arguments("only 0 and 1, but this one holds 2", Map.of("mask", npy("<i4", "2,", 1, 2))),
                arguments("there is one already", Map.of("mask", zeros, "bias", zeros)),
                arguments("q is given twice", Map.of("query", zeros)),
                arguments("k must hold floats, fp8 or int8, but is uint8[2, 1]", Map.of("k", npy("|u1", "2, 1", K))),
                arguments("kv_lengths must hold integers", Map.of("kv_lengths", zeros)),
                arguments("one head size", Map.of("k", npy("<f4", "1, 2", K))),
                arguments("must all have 2 axes", Map.of("v", zeros)),
                arguments("save it as attention_mask", Map.of("key_padding_mask", npy("|b1", "1, 2", 0, 1))),
                arguments("save it as attention_mask", Map.of("Padding_Mask", npy("|b1", "1, 2", 0, 1))),
                arguments("name it bias", Map.of("position_bias", zeros)),
                arguments("bias is given twice", Map.of("bias", zeros, "attn_bias", zeros)),
                arguments("attention_mask must hold booleans or integers", Map.of("attention_mask", zeros)),
                arguments("attention_mask must be [1, 2]", Map.of("attention_mask", npy("<i8", "1, 1", 1))),
                arguments("or give it as attention_mask", withBatch(3, "mask", npy("<i8", "3, 2", 1, 0, 1, 1, 1, 1))),
                arguments("both total_out and total_lse", Map.of("total_lse", zeros)),
                arguments(
                        "dlse must be shaped as q without its last axis",
                        Map.of("dout", npy("<f4", "2, 1", 0, 0), "dlse", npy("<f4", "2, 1", 0, 0))),
                arguments("q_offsets needs kv_offsets or kv_lengths", Map.of("q_offsets", npy("<i8", "2,", 0, 2))),
                arguments(
                        "q_offsets must never fall",
                        Map.of(
                                "q", npy("<f4", "2, 1, 1", Q),
                                "k", npy("<f4", "2, 1, 1", K),
                                "v", npy("<f4", "2, 1, 1", V),
                                "q_offsets", npy("<i8", "3,", 0, 2, 1),
                                "kv_offsets", npy("<i8", "3,", 0, 1, 2))));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("badTensors")
    void refusesBadInputAndKeepsTheOldOutput(String cause, Map<String, byte[]> tensors) throws IOException {
        Files.writeString(output, "old");
        String input = input(tensors);

        Outcome outcome = attn("run", input, "-o", output);

        outcome.ended(2, cause);
        assertThat(outcome.err()).startsWith("attn: " + input + ": ").hasLineCount(1);
        assertThat(output).hasContent("old");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "--check --window=3 | '3' is not LEFT,RIGHT",
                "--check --window=-2,0 | -1 or more",
                "--check --scale=0,5 | '0,5'",
                "--check --dropout=1 | less than 1",
                "--check --engine=gpu | not one of auto, tensor-core, tornado, cpu, reference",
                "--check --device=nothing | no device 'nothing'",
                "--check --casual | --causal",
                "--check missing.npz | missing.npz: no such file",
                "--causal | name an output",
                "-o out.txt | must end in .safetensors",
                "-o missing/out.npz | there is no folder",
                "-o out.npy --weights | holds only out"
            })
    void refusesBadUsage(String flags, String cause) {
        attn("run " + flags, input(Map.of())).ended(2, cause);
    }

    @Test
    void takesNpyFilesByTheNamesGivenOrTheirOwn() {
        String q = save(folder.resolve("my queries.npy"), npy("<f4", "2, 1", Q));
        String k = save(folder.resolve("K.npy"), npy("<f4", "2, 1", K));
        String v = save(folder.resolve("a=b.npy"), npy("<f4", "2, 1", V));
        output = folder.resolve("out.npy");

        attn("run", q, k, "v=" + v, "-o", output).ended(2, "write NAME=FILE");
        attn("run", "q=" + q, k, "-o", output).ended(2, "no tensor is named v");
        attn("run", "q=" + q, k, "v=" + v, "-o", output).succeeded();

        assertOut(6, 7);
    }

    @Test
    void warnsOfAnUnknownTensorAndDoesNotReadIt() {
        Outcome outcome = attn("run", input(Map.of("notes", new byte[] {1, 2, 3})), "-o", output)
                .succeeded();

        assertThat(outcome.err()).contains("warning", "'notes' has an unknown name");
    }

    @Test
    void warnsThatForwardIgnoresWhatOnlyBackwardReads() {
        Outcome outcome = attn("run", input(Map.of("dlse", npy("<f4", "2,", 1, 1))), "-o", output)
                .succeeded();

        assertThat(outcome.err()).contains("warning: with no dout only forward runs, which ignores dlse");
        assertOut(6, 7);
    }

    @Test
    void findsKeysThroughAPageTable() {
        String input = input(Map.of(
                "q", npy("<f4", "1, 1, 2, 1", Q),
                "k", npy("<f4", "3, 1, 1, 1", 1, Double.NaN, 0),
                "v", npy("<f4", "3, 1, 1, 1", 8, Double.NaN, 4),
                "page_table", npy("<i8", "1, 3", 2, 0, -1),
                "kv_lengths", npy("<i4", "1,", 2)));

        attn("run --causal", input, "-o", output).succeeded();

        assertOut(4, 7);
    }

    @Test
    void writesTheWeightsUnlessTheyAreTooLarge() {
        attn("run --weights", input(Map.of()), "-o", output).succeeded();
        assertThat(results().get("weights").shape()).containsExactly(2, 2);
        assertThat(results().get("weights").toFloatArray())
                .containsExactly(new float[] {0.5f, 0.5f, 0.25f, 0.75f}, within(1e-6f));

        attn("run --weights", zeros(DataType.FLOAT32, 100_000), "-o", output).ended(2, "--weights would take 37.3 GiB");
    }

    @Test
    void givesNumpyFloat32ForBfloat16() {
        output = folder.resolve("out.npz");

        assertThat(attn("run", zeros(DataType.BFLOAT16, 3), "-o", output)
                        .succeeded()
                        .err())
                .contains("NumPy has no bf16");
        assertThat(results().get("out")).hasToString("f32[3, 1]");
    }

    @Test
    void reportsOnTheExampleWithDecimalPointsInAnyLocale() {
        Locale before = Locale.getDefault();
        Locale.setDefault(Locale.GERMANY);
        try {
            assertThat(attn("run ../examples/data/small.safetensors --causal --check --engine=cpu")
                            .succeeded()
                            .out())
                    .containsPattern(
                            "engine  cpu on .*\\Rtime    \\d+\\.?\\d* [mu]?s.*\\Rerror   out \\d\\.\\d\\de-0[678]");
        } finally {
            Locale.setDefault(before);
        }
    }

    /** Returns one more tensor, and the usual q, k and v for each of some sequences. */
    private static Map<String, byte[]> withBatch(int batch, String name, byte[] tensor) {
        Function<double[], byte[]> repeated = row -> npy(
                "<f4",
                batch + ", 1, 2, 1",
                IntStream.range(0, 2 * batch).mapToDouble(n -> row[n % 2]).toArray());
        return Map.of("q", repeated.apply(Q), "k", repeated.apply(K), "v", repeated.apply(V), name, tensor);
    }

    private String input(Map<String, byte[]> changes) {
        var arrays = new HashMap<>(
                Map.of("q", npy("<f4", "2, 1", Q), "k", npy("<f4", "2, 1", K), "v", npy("<f4", "2, 1", V)));
        arrays.putAll(changes);
        return save(folder.resolve("the input.npz"), npz(arrays));
    }

    private Path zeros(DataType type, int length) {
        Tensor rows = Tensor.allocate(type, length, 1);
        Path file = folder.resolve("zeros.safetensors");
        Format.SAFETENSORS.write(file, new LinkedHashMap<>(Map.of("q", rows, "k", rows, "v", rows)));
        return file;
    }

    private Map<String, Tensor> results() {
        return TensorFile.open(output).entries().stream()
                .collect(Collectors.toMap(TensorFile.Entry::name, entry -> entry.read(StoredTensor::toTensor)));
    }

    private void assertOut(float... expected) {
        assertThat(results().get("out").toFloatArray()).containsExactly(expected, within(1e-5f));
    }
}
