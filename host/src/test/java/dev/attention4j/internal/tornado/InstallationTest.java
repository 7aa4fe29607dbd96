package dev.attention4j.internal.tornado;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.DataType;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.plan.Backends;
import dev.attention4j.internal.plan.Route;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class InstallationTest {
    /** Prints what the engine says of itself. */
    static final class Probe {
        public static void main(String[] args) {
            Backend backend = new TornadoBackend(Backends::runReference);
            System.out.println(backend.devices() + " " + backend.absence());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"-Dunrelated=1", "-Dtornado.load.runtime.implementation=Gone"})
    void withNoTornadoVmClassTheEngineSaysHowToGetIt(String flag) throws Exception {
        assertThat(probe(flag))
                .startsWith("[] TornadoVM is not loaded; install its SDK")
                .contains("tornado-argfile");
    }

    @Test
    @EnabledIfEnvironmentVariable(named = "TORNADOVM_HOME", matches = ".+")
    void unsafeSettingsAreRefusedWithTheFlagsToAdd() throws Exception {
        String sdk = "@" + System.getenv("TORNADOVM_HOME") + "/tornado-argfile";
        String inlining = String.join(" ", TornadoSettings.INLINING_FLAGS);
        assertThat(probe(sdk, "-Dtornado.recover.bailout=true"))
                .contains("[] ", "-Dtornado.recover.bailout=false " + inlining);
        assertThat(probe(sdk, TornadoSettings.INLINING_FLAGS.getLast()))
                .contains("[] ", TornadoSettings.INLINING_FLAGS.getFirst());
    }

    @Test
    void theInliningFlagsAreThoseOfTheCompilerThatTornadoVmHas() {
        assertThat(TornadoSettings.inliningFlags(List.of("java.base", "tornado.graal")))
                .containsExactly("-Dgraal.TrivialInliningSize=2000", "-DInlineDuringParsingPlugin.NodeBudget=1000000");
        assertThat(TornadoSettings.inliningFlags(List.of("java.base"))).isEmpty();
    }

    @Test
    void tornadoVmsDefaultsAreUnsafe() {
        Map<String, Object> inForce = Map.of(
                "RECOVER_BAILOUT",
                true,
                "FULL_INLINING",
                true,
                "DEFAULT_OPENCL_COMPILER_FLAGS",
                "-cl-mad-enable -cl-fast-relaxed-math -w");
        assertThat(TornadoSettings.missingFlags(field -> Optional.ofNullable(inForce.get(field))))
                .containsExactly("-Dtornado.recover.bailout=false", "-Dtornado.opencl.compiler.flags=-w");
    }

    @Test
    void theLibraryHasTheSettingsOfTornadoProperties() throws IOException {
        List<String> listed = Files.readAllLines(Path.of("../tornado.properties")).stream()
                .filter(line -> !line.isBlank() && !line.startsWith("#"))
                .map("-D"::concat)
                .toList();
        Stream<String> applied =
                TornadoSettings.ALL.stream().map(setting -> "-D" + setting.property() + "=" + setting.value());
        assertThat(Stream.concat(TornadoSettings.inliningFlags(List.of("jdk.graal.compiler")).stream(), applied))
                .containsExactlyElementsOf(listed);
    }

    @Test
    void theSourceIsWhatTornadoVmPrints() {
        Inputs inputs = Recipe.of(DataType.FLOAT16, 100, 100, 8)
                .with(Trait.BIAS, Trait.MASK)
                .inputs();
        Route route = Cards.route(Cards.planner(Cards.present()), inputs, Options.causal(), Set.of());
        assertThat(route.target().backend().source(route.problem(), route.device(), route.tiling()))
                .contains(Installation.isStarted() ? "forward" : "runs as Java");
    }

    /** Runs the probe in a JVM whose class path has neither the simulator nor TornadoVM. */
    private static String probe(String... flags) throws IOException, InterruptedException {
        String classPath = Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .filter(entry -> !entry.contains("tornado-sim") && !entry.contains("beehive"))
                .collect(Collectors.joining(File.pathSeparator));
        List<String> command = new ArrayList<>(
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
        command.addAll(List.of(flags));
        command.addAll(List.of("-cp", classPath, Probe.class.getName()));
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = process.inputReader().readAllAsString();
        assertThat(process.waitFor()).as(output).isZero();
        return output;
    }
}
