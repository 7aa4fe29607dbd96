package dev.attention4j.internal.tensorcore;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.attention4j.kernels.ptx.Kernel;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** NVIDIA's assembler, which tells without a card whether a kernel is valid and how many registers it takes. */
final class Ptxas {
    private Ptxas() {}

    /** Skips the test if there is no assembler, but fails it if the variable CI is true. */
    static void require() {
        boolean found = Arrays.stream(System.getenv("PATH").split(File.pathSeparator, -1))
                .anyMatch(
                        folder -> new File(folder, "ptxas").canExecute() || new File(folder, "ptxas.exe").canExecute());
        if (Boolean.parseBoolean(System.getenv("CI"))) {
            assertThat(found)
                    .as("ptxas, from CUDA 12.8 or newer, is on the PATH")
                    .isTrue();
        }
        assumeTrue(found, "ptxas is not on the PATH");
    }

    /** Returns the report on a kernel, which must assemble. Its files go into {@code folder}. */
    static String assemble(Kernel kernel, String architecture, Path folder) {
        try {
            Path source = Files.writeString(Files.createTempFile(folder, kernel.name(), ".ptx"), kernel.text());
            Process process = new ProcessBuilder(
                            "ptxas", "-v", "-arch=" + architecture, "-o", source + ".cubin", source.toString())
                    .redirectErrorStream(true)
                    .start();
            String report = new String(process.getInputStream().readAllBytes(), UTF_8);
            assertThat(process.onExit().join().exitValue()).as(report).isZero();
            return report;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
