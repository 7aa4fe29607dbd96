package dev.attention4j.cli;

import static dev.attention4j.cli.Outcome.attn;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonParser;
import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.cli.report.Json;
import dev.attention4j.internal.base.Workers;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.tuning.TuningFile;
import dev.attention4j.internal.tuning.TuningKey;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The files are as the release wrote them for {@code attn tune --shape=1,2,64,16 --causal}. Never write them anew. */
class ReleasedFilesTest {
    private static final Path RELEASED = Path.of("src/test/resources/released");

    @TempDir
    Path folder;

    @Test
    void aTuningFileStillHoldsForItsProblem() throws IOException {
        Tensor rows = Tensor.placeholder(DataType.FLOAT32, 1, 2, 64, 16);
        Inputs inputs = Inputs.of(rows, rows, rows);
        Options options = Options.causal().withEngine(Engine.CPU);
        Device cpu = Attention.plan(inputs, options).device();
        String onThisMachine = Files.readString(RELEASED.resolve("tuning.txt"))
                .replace("AMD EPYC", cpu.name().replaceAll("\\s+", " "))
                .replace("2 cores", Workers.cores() + " cores");
        var file = new TuningFile(Files.writeString(folder.resolve("tuning.txt"), onThisMachine));

        assertThat(file.read())
                .containsEntry(
                        TuningKey.of(Call.of(inputs, options, Set.of()).problem(), cpu), new Tiling(16, 32, 1, 1, 1));
    }

    @Test
    void resultsLoadWithEveryFieldAndAreDrawn() throws IOException {
        Path results = RELEASED.resolve("results.json");
        Path page = folder.resolve("page.html");

        assertThat(JsonParser.parseString(Json.of(Json.read(results))))
                .isEqualTo(JsonParser.parseString(Files.readString(results)));
        attn("report", results, "-o", page).succeeded();
        assertThat(page).content().contains("f32 1x2x64x16 causal", "4.0208375");
    }
}
