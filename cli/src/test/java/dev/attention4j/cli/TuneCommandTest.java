package dev.attention4j.cli;

import static dev.attention4j.cli.Outcome.attn;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TuneCommandTest {
    private static final String QUICK = "tune --engine=cpu --seconds=0.001 --shape=1,2,100,16 --format=json ";

    private Path file;

    @BeforeEach
    void useATuningFileOfOurOwn(@TempDir Path folder) {
        file = folder.resolve("new folder/tuning.txt");
        System.setProperty("attention4j.tuning", file.toString());
    }

    @AfterEach
    void forgetIt() {
        System.clearProperty("attention4j.tuning");
    }

    @Test
    void ranksTheLegalTilingsAndRacesTheBest() {
        Outcome outcome = attn(QUICK + "--block-m=32..64 --block-n=32,99999").succeeded();

        assertThat(outcome.column("status")).containsExactly("ok", "ok", "ok", "refused", "refused");
        assertThat(outcome.column("default")).containsOnlyOnce("true");
        assertThat(outcome.column("median_ms").subList(0, 3))
                .map(Double::valueOf)
                .isSorted();
        assertThat(outcome.column("reason").getLast()).contains("block-n", "99999");
        assertThat(outcome.rows().getFirst().keySet())
                .contains(
                        "spread",
                        "noise",
                        "compile_ms",
                        "local_bytes",
                        "tiles_visited",
                        "predicted_ms",
                        "thread_block");
        assertThat(outcome.column("gain_low")).filteredOn(low -> !low.isEmpty()).hasSize(1);
        assertThat(outcome.err()).contains("the default takes", "99% interval");
        assertThat(Files.exists(file)).isEqualTo(outcome.err().contains("attn: saved "));
    }

    @Test
    void measuresOnlyTheDefaultOnceTheBudgetIsSpent() {
        Outcome outcome = attn(QUICK + "--budget=0 --no-save --block-m=32 --block-n=32..64")
                .succeeded();

        assertThat(outcome.column("status")).containsExactly("ok", "skipped", "skipped");
        assertThat(file).doesNotExist();
    }

    @Test
    void listsWithoutRunning() {
        Outcome outcome =
                attn(QUICK + "--list --causal --block-m=50 --block-n=50").succeeded();

        assertThat(outcome.column("status")).containsExactly("legal", "legal");
        assertThat(outcome.column("tiles_visited").getLast()).isEqualTo("6");
        attn(QUICK + "--block-m=64..32").ended(2, "neither a positive number nor a range");
    }

    @Test
    void listsTheTilingsOfACardThatIsNotHere() {
        String sweep = "tune --card=h100 --shape=4,16,4096,64 --dtype=bf16 --format=json --pass=forward,backward";
        Outcome outcome = attn(sweep + " --list").succeeded();

        assertThat(outcome.column("device_name")).containsOnly("H100");
        assertThat(outcome.column("status")).contains("legal").doesNotContain("ok");
        assertThat(outcome.rows())
                .filteredOn(row -> row.get("default").getAsBoolean())
                .extracting(row -> row.get("pass").getAsString() + " " + row.get("block_n"))
                .containsExactly("forward 64", "backward 128");
        attn(sweep).ended(2, "--card needs --list");
    }

    @Test
    void leavesAFileOfANewerVersionAsItIs() throws IOException {
        Files.createDirectories(file.getParent());
        Files.writeString(file, "attention4j tuning, version 2\n");

        assertThat(attn(QUICK + "--budget=0").succeeded().err()).contains("warning", "version 2");
        assertThat(file).hasContent("attention4j tuning, version 2\n");
    }
}
