package dev.attention4j.internal.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The form of the kernels is fixed for the life of a JVM, so each gets its own. */
class KernelFormsTest {
    private static final String VECTORS = "--add-modules=jdk.incubator.vector";

    @ParameterizedTest
    @ValueSource(ints = {4, 8, 16})
    void everyVectorWidthIsRight(int lanes) throws Exception {
        assertThat(check(VECTORS, "-D" + KernelChoice.LANES_PROPERTY + "=" + lanes))
                .contains("passed with " + lanes + " lanes")
                .doesNotContain("scalar code");
    }

    @Test
    void withoutTheModuleScalarCodeIsRightAndNamesTheFlagOnce() throws Exception {
        assertThat(check()).contains("passed with 1 lanes").containsOnlyOnce("--add-modules jdk.incubator.vector");
    }

    @ParameterizedTest
    @CsvSource({"-XX:TieredStopAtLevel=1,C2", "-XX:TieredStopAtLevel=3,C2", "-XX:-UseFMA,needs FMA"})
    void whereVectorsWouldBeSlowerScalarCodeRuns(String flag, String cause) throws Exception {
        assertThat(check(VECTORS, flag)).contains("passed with 1 lanes").containsOnlyOnce(cause);
    }

    private static String check(String... flags) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of(flags));
        command.addAll(List.of("-Xmx128m", "-cp", System.getProperty("java.class.path"), KernelChecks.class.getName()));
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
        return output;
    }
}
