package dev.attention4j.cli;

import static dev.attention4j.cli.Outcome.attn;
import static dev.attention4j.cli.files.Samples.elements;
import static dev.attention4j.cli.files.Samples.safetensors;
import static dev.attention4j.cli.files.Samples.save;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VerifyCommandTest {
    private static final String METADATA = "'args':'--causal','tolerance.out':'1e-3','tolerance.dv':'1e-3'";

    @TempDir
    Path folder;

    @Test
    void countsPassedAndFailedCasesAndNamesTheEngine() {
        saveCase("right", METADATA, 6, 0.5);
        saveCase("wrong-out", METADATA, 6.01, 0.5);
        saveCase("wrong-dv", METADATA, 6, Double.NaN);

        Outcome outcome = attn("verify --engine=cpu", folder);

        assertThat(outcome.status()).isOne();
        assertThat(outcome.out())
                .contains("/wrong-out on cpu: out element 1 is 6.0 where 6.01", "/wrong-dv on cpu: dv element 1")
                .contains("1 passed, 2 failed, 0 refused on cpu")
                .doesNotContain("/right");
        assertThat(attn("verify --forward --format=json", folder).column("status"))
                .containsExactly("passed", "passed", "failed");
    }

    @Test
    void failsIfEveryCaseIsRefused() {
        Outcome outcome = attn("verify --engine=cpu --stages=9", saveCase("right", METADATA, 6, 0.5));

        assertThat(outcome.status()).isOne();
        assertThat(outcome.out()).contains("0 passed, 0 failed, 1 refused");
        assertThat(outcome.err()).contains("nothing was verified", "stages");
    }

    @Test
    void refusesCasesThatCannotBeJudged() {
        attn("verify", folder).ended(2, "holds no .safetensors");
        attn("verify", saveCase("a", "'args':'--causal'", 6, 0.5)).ended(2, "needs a number as tolerance.out");
        attn("verify", saveCase("b", "'args':'--engine=cpu'", 6, 0.5)).ended(2, "the args in its metadata are wrong");
        attn("verify --filter=nothing").ended(2, "found in none");
        attn("verify --part=3/2").ended(2, "--part must be K/N");
        attn("verify --device=nothing").ended(2, "no device 'nothing'");
    }

    @Test
    void runsTheOtherCasesWhenSomeCannotBeRead() throws IOException {
        save(folder.resolve("a-damaged.safetensors"), new byte[] {1, 2, 3});
        saveCase("b-bad-flag", "'args':'--casual'", 6, 0.5);
        saveCase("c-no-tolerance", "'args':'--causal'", 6, 0.5);
        Files.createSymbolicLink(folder.resolve("d-dangling.npz"), Path.of("gone"));
        Files.createSymbolicLink(folder.resolve("e-loop"), folder);
        saveCase("f-right", METADATA, 6, 0.5);

        Outcome outcome = attn("verify --engine=cpu missing.npz", folder);

        assertThat(outcome.status()).isEqualTo(2);
        assertThat(outcome.out()).contains("1 passed, 0 failed, 0 refused, 5 unreadable on cpu");
        assertThat(outcome.err()).contains("missing.npz", "a-damaged", "b-bad-flag", "c-no-tolerance", "d-dangling");
        assertThat(attn("verify --format=json", folder).column("status"))
                .containsExactly("unreadable", "unreadable", "unreadable", "unreadable", "passed");
    }

    @Test
    void sharesOutTheSweepWithNoCaseLostOrRepeated() {
        List<String> all = attn("verify --list").out().lines().toList();

        assertThat(Stream.of(1, 2, 3)
                        .flatMap(k ->
                                attn("verify --list --part=" + k + "/3").out().lines()))
                .containsExactlyInAnyOrderElementsOf(all);
        assertThat(all).anyMatch(name -> name.contains("backward"));
        assertThat(attn("verify --list --forward").out()).doesNotContain("backward");
        assertThat(attn("verify --engine=cpu --filter=^f32 --part=1/1000")
                        .succeeded()
                        .out())
                .startsWith("1 passed");
    }

    /** Equal scores and causality give out = (4, 6) and dv = (1.5, 0.5). */
    private String saveCase(String name, String metadata, double secondOut, double secondDv) {
        List<String> names = List.of("q", "k", "v", "dout", "expected.out", "expected.dv");
        String header = IntStream.range(0, names.size())
                .mapToObj(n -> "'" + names.get(n) + "':{'dtype':'F32','shape':[1,1,2,1],'data_offsets':[" + 8 * n + ","
                        + (8 * n + 8) + "]}")
                .collect(Collectors.joining(",", "{'__metadata__':{" + metadata + "},", "}"));
        byte[] data = elements("<f4", 0, 0, 0, 0, 4, 8, 1, 1, 4, secondOut, 1.5, secondDv);
        return save(folder.resolve(name + ".safetensors"), safetensors(header, data));
    }
}
