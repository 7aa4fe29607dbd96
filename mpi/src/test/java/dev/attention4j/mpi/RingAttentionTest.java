package dev.attention4j.mpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs {@link RingChecks} on the real Open MPI, over this machine's shared memory. */
class RingAttentionTest {
    private static final String MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none --timeout 300"
            + " --mca plm isolated --mca pml ob1 --mca btl self,vader --mca mpi_yield_when_idle 1";

    @BeforeEach
    void needsOpenMpi() {
        boolean installed = Stream.of(System.getenv("PATH").split(File.pathSeparator))
                .anyMatch(folder -> Files.isExecutable(Path.of(folder, "ompi_info")));
        assumeTrue(installed || "true".equals(System.getenv("CI")), "Open MPI is not installed");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4})
    void ranksGiveTheResultsOfOneProcessAndFailTogether(int ranks, @TempDir Path folder) throws Exception {
        List<String> command = new ArrayList<>(List.of(MPIRUN.split(" ")));
        command.addAll(List.of("-np", Integer.toString(ranks)));
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), RingChecks.class.getName()));
        Path log = folder.resolve("log");

        var launch = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
        // Each rank would otherwise spend its start on looking for displays and OpenCL devices.
        launch.environment().put("HWLOC_PLUGINS_PATH", folder.toString());

        int status = launch.start().waitFor();

        assertThat(status).as(Files.readString(log)).isZero();
        assertThat(Files.readAllLines(log))
                .filteredOn(line -> line.endsWith("passed on cpu"))
                .hasSize(ranks);
    }
}
