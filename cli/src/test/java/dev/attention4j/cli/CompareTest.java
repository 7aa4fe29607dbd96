package dev.attention4j.cli;

import static dev.attention4j.cli.Outcome.attn;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CompareTest {
    private static final String STEADY = "{'engine': 'cpu', 'workload': 'steady', 'median_ms': 1}";

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "'median_ms': 10, 'noise': 0.03  | 'median_ms': 10.6, 'noise': 0.04     | slower  | 1",
                "'median_ms': 10, 'noise': 0.03  | 'median_ms': 10.4, 'noise': 0.04     | same    | 0",
                "'median_ms': 10, 'spread': 0.3  | 'median_ms': 12.5, 'noise': 0.01     | same    | 0",
                "'median_ms': 10                 | 'median_ms': 10.1                    | same    | 0",
                "'median_ms': 10, 'block_m': 64  | 'median_ms': 9, 'block_m': 128       | faster  | 0",
                "'median_ms': 10                 | 'status': 'failed'                   | broken  | 1",
                "'median_ms': 10                 | 'status': 'refused'                  | broken  | 1",
                "'median_ms': 10                 | 'status': 'skipped'                  | missing | 0",
                "'status': 'refused'             | 'median_ms': 10                      | new     | 0"
            })
    void marksOnlyWhatDiffersBeyondItsNoise(String then, String now, String verdict, int status) throws IOException {
        Path before = results("before.json", STEADY, "{'engine': 'cpu', " + then + "}");
        Path after = results("after.json", "{'engine': 'cpu', " + now + "}", STEADY);

        assertThat(attn("report --compare --format=json", before, after)
                        .succeeded()
                        .column("verdict"))
                .containsExactly(verdict, "same");
        assertThat(attn("report --fail-on-regression", before, after).status()).isEqualTo(status);
    }

    @Test
    void pairsTheRowsOfSweepsByTheirTilings() throws IOException {
        String row = "{'engine': 'cpu', 'default': false, 'block_m': %d, 'median_ms': %d}";
        Path before = results("before.json", row.formatted(32, 1), row.formatted(64, 2), row.formatted(128, 3));
        Path after = results("after.json", row.formatted(64, 2), row.formatted(32, 4));

        Outcome outcome = attn("report --compare --format=json", before, after).succeeded();

        assertThat(outcome.column("block_m")).containsExactly("64", "32", "128");
        assertThat(outcome.column("verdict")).containsExactly("same", "slower", "missing");
        assertThat(outcome.err()).contains("1 slower, 1 same, 1 missing");
        attn("report --fail-on-regression --tolerance=301", before, after).succeeded();
    }

    @Test
    void takesTheResultsOfTheReleaseAndDrawsThePage() {
        Path released = Path.of("src/test/resources/released/results.json");
        Path page = folder.resolve("page.html");

        assertThat(attn("report --fail-on-regression", released, released, "-o", page)
                        .succeeded()
                        .out())
                .contains("+0.0%", "same");
        assertThat(page).content().contains("\"verdict\":\"same\"");
    }

    @Test
    void refusesWhatCannotBeCompared() throws IOException {
        Path one = results("one.json", STEADY);
        Path other = results("other.json", STEADY.replace("steady", "another"));

        attn("report --fail-on-regression", one, other).ended(2, "no timed row in common");
        attn("report --compare", one).ended(2, "two files");
        attn("report --compare --tolerance=-1", one, one).ended(2, "--tolerance");
        attn("report --compare", one, one, "-o", one).ended(2, "would replace the input");
        attn("report --compare", one, results("comma.json", STEADY, ""))
                .ended(2, "result 2: is empty; remove the comma");
        attn("report", one).ended(2, "-o FILE.html");
    }

    private Path results(String name, String... rows) throws IOException {
        return Files.writeString(
                folder.resolve(name), "[" + String.join(",", rows).replace('\'', '"') + "]");
    }
}
