package dev.attention4j.internal.tuning;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.plan.Backends;
import dev.attention4j.internal.plan.BackwardTilings;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.plan.Workspace;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TuningTest {
    private static final Backend CPU = Backends.of(Engine.CPU);
    private static final Device DEVICE = CPU.devices().getFirst();
    private static final Tiling WINNER = new Tiling(24, 40, 1, 1, 1);
    private static final Problem PROBLEM = problem(1000, Options.defaults());
    private static final int ENTRIES_EACH = 40;

    private TuningFile file;

    @BeforeEach
    void nameTheFile(@TempDir Path folder) {
        file = new TuningFile(folder.resolve("tuning.txt"));
    }

    @Test
    void holdsForItsClassOfProblemAlone() {
        file.record(TuningKey.of(PROBLEM, DEVICE), WINNER);

        assertThat(planned(problem(513, Options.defaults()))).isEqualTo(WINNER);
        assertThat(planned(problem(1025, Options.defaults()))).isNotEqualTo(WINNER);
        assertThat(planned(problem(1000, Options.causal()))).isNotEqualTo(WINNER);
    }

    @Test
    void yieldsToTheCaller() {
        file.record(TuningKey.of(PROBLEM, DEVICE), WINNER);
        Problem withBlock = PROBLEM.withRequested(Tiling.AUTO.withBlocks(64, 0));

        assertThat(planned(PROBLEM.withRequested(Tiling.AUTO.withSplits(3)))).isEqualTo(WINNER.withSplits(3));
        assertThat(planned(withBlock)).isEqualTo(CPU.tiling(withBlock, DEVICE));
    }

    @Test
    void passesOverAnEntryThatTheEngineRefuses() {
        file.record(TuningKey.of(PROBLEM, DEVICE), WINNER.withStages(9));

        assertThat(planned(PROBLEM)).isEqualTo(CPU.tiling(PROBLEM, DEVICE));
    }

    @Test
    void backwardHasItsOwnEntryInEveryKindOfCall() {
        Inputs inputs = Recipe.of(DataType.FLOAT32, 100, 100, 8)
                .heads(1, 1, 1)
                .with(Trait.BACKWARD)
                .inputs();
        Options cpu = Options.defaults().withEngine(Engine.CPU);
        Problem training = Call.of(inputs, cpu, Call.allGradients(inputs)).problem();
        file.record(TuningKey.ofBackward(training, DEVICE), WINNER);
        var planner = new Planner(List.of(CPU), () -> Tuning.of(file));
        Route route = planner.route(training, cpu);
        Tensor once = Tensor.allocate(DataType.FLOAT32, training.like(Slot.DQ).shape());
        Tensor prepared = Tensor.allocate(DataType.FLOAT32, once.shape());

        route.run(Map.of(Slot.DQ, once, Slot.DK, once.copyAs(once.type()), Slot.DV, once.copyAs(once.type())));
        try (var workspace = new Workspace(planner, training, cpu, Optional.empty())) {
            workspace.load(training);
            workspace.resident().forward();
            workspace.resident().backward(training.gradients());
            workspace.resident().download(Map.of(Slot.DQ, prepared));
        }

        assertThat(route.tiling()).isEqualTo(CPU.tiling(training, DEVICE));
        assertThat(route.backwardTiling()).hasValue(WINNER);
        assertThat(once.toFloatArray())
                .as("each tiling rounds in its own way")
                .isEqualTo(prepared.toFloatArray())
                .isEqualTo(dq(inputs, cpu.withBackwardTiling(WINNER)))
                .isNotEqualTo(dq(inputs, cpu));
        new BackwardTilings(planner, inputs, cpu).assertRight(new Tiling(70, 9, 2, 1, 1));
    }

    @Test
    void readsAFileThatWasEditedOnWindows() throws IOException {
        file.record(TuningKey.of(PROBLEM, DEVICE), WINNER);
        Files.writeString(file.path(), "\uFEFF" + Files.readString(file.path()).replace("\n", " \r\n\r\n"));

        assertThat(planned(PROBLEM)).isEqualTo(WINNER);
    }

    @ParameterizedTest
    @CsvSource({
        "version 1, version 2, has version 2",
        "block-n=40, block-n=, damaged at line 3",
        "attention4j, other, first line"
    })
    void ignoresAndKeepsAFileThatItCannotUnderstand(String sound, String damaged, String cause) throws IOException {
        TuningKey key = TuningKey.of(PROBLEM, DEVICE);
        file.record(key, WINNER);
        String text = Files.readString(file.path()).replace(sound, damaged);
        Files.writeString(file.path(), text);

        assertThat(planned(PROBLEM)).isEqualTo(CPU.tiling(PROBLEM, DEVICE));
        assertThatThrownBy(() -> file.record(key, WINNER))
                .hasMessageContainingAll(file.path().toString(), cause);
        assertThat(file.path()).hasContent(text);
    }

    @Test
    void losesNoEntryToThreadsOrToAnotherProcess() throws Exception {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Process other = new ProcessBuilder(
                        java,
                        "-cp",
                        System.getProperty("java.class.path"),
                        Writer.class.getName(),
                        file.path().toString())
                .start();
        assertThat(other.getInputStream().read()).isEqualTo('!');

        Writer.write(file, "here");

        assertThat(other.waitFor()).isZero();
        assertThat(file.read()).hasSize(2 * ENTRIES_EACH);
    }

    private static float[] dq(Inputs inputs, Options options) {
        return Attention.backward(inputs, options).get(Gradient.Q).toFloatArray();
    }

    private Tiling planned(Problem problem) {
        return Tuning.of(file).tiling(CPU, problem, DEVICE);
    }

    private static Problem problem(int length, Options options) {
        Tensor rows = Tensor.placeholder(DataType.FLOAT32, 1, 2, length, 64);
        return Call.of(Inputs.of(rows, rows, rows), options, Set.of()).problem();
    }

    static final class Writer {
        private Writer() {}

        public static void main(String[] arguments) {
            System.out.println("!");
            write(new TuningFile(Path.of(arguments[0])), "there");
        }

        static void write(TuningFile file, String device) {
            IntStream.range(0, ENTRIES_EACH)
                    .parallel()
                    .forEach(n -> file.record(new TuningKey(device, "cpu", "class " + n), Tiling.AUTO.withSplits(n)));
        }
    }
}
