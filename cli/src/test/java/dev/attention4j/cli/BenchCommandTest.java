package dev.attention4j.cli;

import static dev.attention4j.cli.Outcome.attn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonObject;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BenchCommandTest {
    private static final String QUICK = "bench --engine=cpu --seconds=0.001 --shape=2,4,70,16 ";

    @ParameterizedTest
    @ValueSource(
            strings = {
                "--dtype=f32,f16,bf16 --kv-heads=2",
                "--mask=triangular,per-head,random --pass=forward,both",
                "--causal --dropout=0.1 --pass=backward --layout=bshd",
                "--length=1 --kv-length=100 --page-size=0,16",
                "--length=1 --kv-length=40 --page-size=16 --dtype=fp8,int8 --kv-scales=head,token",
                "--causal --step=9@30+3x1@5..50 --page-size=0,16 --value-size=8 --batch-invariant",
                "--causal --window=9,-1 --kv-heads=2 --kv-length=90 --baseline"
            })
    void checksAndTimesEachKindOfWorkload(String flags) {
        List<JsonObject> rows =
                attn(QUICK + "--format=json " + flags).succeeded().rows();

        assertThat(rows).isNotEmpty().allSatisfy(row -> {
            assertThat(row.keySet()).contains("engine", "device", "device_name", "java", "version", "memory_bytes");
            assertThat(row.get("status").getAsString()).isEqualTo("ok");
            assertThat(row.get("error").getAsDouble()).isPositive().isLessThanOrEqualTo(1);
            assertThat(row.get("tflops").getAsDouble() * row.get("median_ms").getAsDouble() * 1e9)
                    .isCloseTo(row.get("flops").getAsDouble(), withinPercentage(0.01));
        });
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "--pass=forward | 24000 | 9600",
                "--causal | 12000 | 9600",
                "--pass=backward | 60000 | 19200",
                "--pass=both --dtype=f16 | 84000 | 14400",
                "--window=0,0 | 2400 | 9600",
                "--mask=triangular | 12000 | 10200",
                "--dtype=fp8 | 24000 | 3600",
                "--kv-dtype=int8 --kv-scales=token | 24000 | 6480",
                "--value-size=5 | 18000 | 6000",
                "--causal --step=2@2+3x1@1..100 | 13500 | 28320",
                "--length=1 --kv-length=100 --kv-heads=1 --causal | 24000 | 16480"
            })
    void countsOperationsAndBytes(String flags, String flops, String bytes) {
        Outcome listed =
                attn("bench --list --format=json --shape=2,3,10,10 " + flags).succeeded();

        assertThat(listed.column("flops")).containsExactly(flops);
        assertThat(listed.column("bytes")).containsExactly(bytes);
    }

    @Test
    void drawsSixtyShapesThatFollowTheSeed() {
        String draw = "bench --list --format=json --preset=random --seed=";
        assertThat(attn(draw + 1).column("pass")).filteredOn("forward"::equals).hasSize(60);
        assertThat(attn(draw + 1).column("workload"))
                .isEqualTo(attn(draw + 1).column("workload"))
                .isNotEqualTo(attn(draw + 2).column("workload"));
    }

    @Test
    void hasTheGridAndOtherPresetsThatAreAllValid() {
        assertThat(attn("bench --list --format=json --preset=grid").column("workload"))
                .hasSize(12)
                .contains("bf16 16x32x1024x64", "bf16 1x16x16384x128 causal");
        assertThat(attn("bench --list --format=json --preset=decode --batch=2 --filter=32768.*page")
                        .column("workload"))
                .containsExactly("bf16 2x32x1x128 kv-heads=8 kv-length=32768 page-size=16");
        assertThat(attn("bench --list --format=json --preset=f32,masked,window,dropout,cpu,tuning,models")
                        .succeeded()
                        .rows())
                .hasSize(29);
    }

    @Test
    void printsATableAndCsv() {
        assertThat(attn(QUICK + "--length=8,16").succeeded().out())
                .hasLineCount(3)
                .startsWith("workload")
                .containsPattern("\\d [GMk]FLOP/s +[\\d.]+ [GMk]B/s");
        assertThat(attn(QUICK + "--window=3,4 --format=csv").succeeded().out())
                .startsWith("workload,preset,pass,")
                .contains("\n\"f32 2x4x70x16 window=3,4\",,forward,");
    }

    @Test
    void profilesEachKernelAndKeepsThatInSavedResults(@TempDir Path folder) {
        Path file = folder.resolve("rows.json");

        assertThat(attn(QUICK + "--profile --mask=random --pass=both --json", file)
                        .succeeded()
                        .out())
                .containsPattern("mask .+%\\), forward .+%\\), backward .+%\\)");
        assertThat(attn("report --compare --format=json", file, file)
                        .rows()
                        .getFirst()
                        .getAsJsonObject("kernel_ms")
                        .keySet())
                .containsExactly("mask", "forward", "backward");
    }

    @Test
    void takesTurnsWhenToldTo() {
        InputStream keyboard = System.in;
        System.setIn(new ByteArrayInputStream("0.001 0.001\n0 0.001\n\n\n".getBytes(StandardCharsets.UTF_8)));
        try {
            assertThat(attn("turns --engine=reference --shape=1,1,8,4 --length=8,9")
                            .succeeded()
                            .out()
                            .lines())
                    .allMatch(line -> line.contains("\"status\":\"ok\""))
                    .map(line -> line.contains("median_ms") ? "turn" : line.replaceAll(".*(1x1x.x4).*", "$1"))
                    .containsExactly("1x1x8x4", "turn", "turn", "1x1x9x4");
        } finally {
            System.setIn(keyboard);
        }
    }

    @Test
    void refusesBadUsageBeforeMeasuring() {
        attn(QUICK + "--kv-heads=1,3").ended(2, "must divide");
        attn(QUICK + "--length=0").ended(2, "must be positive");
        attn(QUICK + "--page-size=4 --pass=backward").ended(2, "page_table");
        attn(QUICK + "--seconds=0").ended(2, "--seconds");
        attn(QUICK + "--report=missing/page.html").ended(2, "there is no folder");
        attn(QUICK + "--device=nothing").ended(2, "no device 'nothing'");
        assertThat(attn(QUICK + "--stages=9").status()).isEqualTo(2);
    }

    @Test
    void combinesSavedResultsOnAPage(@TempDir Path folder) throws IOException {
        Path ours = folder.resolve("ours.json");
        Path theirs = Files.writeString(
                folder.resolve("theirs.json"), "[{\"engine\": \"peer\", \"device_name\": \"Other card\"}]");
        Path page = folder.resolve("page.html");
        attn(QUICK + "--json", ours).succeeded();

        attn("report", ours, theirs, "-o", page).succeeded();

        assertThat(page).content().contains("f32 2x4x70x16", "Other card");
        attn("report", page, "-o", folder.resolve("other.html")).ended(2, "page.html: is not");
    }
}
