package dev.attention4j;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.internal.check.Recipe;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Runs in a JVM of its own, whose heap is small and resident from the start: a leak either fills it or shows beside it. */
class LeakTest {
    /** Each cycle fills 128 KB of buffers, so a leak of them would be over a gigabyte. */
    @Test
    @EnabledOnOs(OS.LINUX)
    void tenThousandCyclesLeakNoMemory() throws IOException, InterruptedException {
        String output = run(Cycles.class, "-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch");

        assertThat(Long.parseLong(output.lines().toList().getLast())).isLessThan(300_000_000);
    }

    /** The results add up to twelve times what the JVM allows off the heap. */
    @Test
    void aLoopThatDropsItsResultsNeedsNoExplicitCollection() throws IOException, InterruptedException {
        assertThat(run(Dropping.class, "-Xmx64m", "-XX:+DisableExplicitGC")).endsWith("done");
    }

    private static String run(Class<?> main, String... flags) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(flags));
        command.addFirst(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of(
                "--add-modules=jdk.incubator.vector", "-cp", System.getProperty("java.class.path"), main.getName()));
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
        return output.strip();
    }

    static final class Dropping {
        private Dropping() {}

        public static void main(String[] args) {
            Options cpu = Options.defaults().withEngine(Engine.CPU);
            Inputs inputs =
                    Recipe.of(DataType.FLOAT32, 1, 1, 1).valueSize(1 << 18).inputs();
            for (int call = 0; call < 256; call++) {
                Attention.forward(inputs, cpu);
                Attention.prepare(inputs, cpu);
            }
            System.out.println("done");
        }
    }

    /** Prints the bytes by which the process grows. */
    static final class Cycles {
        private Cycles() {}

        public static void main(String[] args) throws IOException {
            Options cpu = Options.defaults().withEngine(Engine.CPU);
            Inputs step = Recipe.of(DataType.FLOAT32, 1, 256, 64).inputs();
            Result result = Attention.forward(step, cpu);
            long before = residentBytes();
            for (int cycle = 0; cycle < 10_000; cycle++) {
                try (PreparedAttention call = Attention.prepare(step, cpu)) {
                    call.upload(step);
                    call.forward();
                    call.download(result);
                }
            }
            System.out.println(residentBytes() - before);
        }

        private static long residentBytes() throws IOException {
            String resident = Files.readAllLines(Path.of("/proc/self/status")).stream()
                    .filter(line -> line.startsWith("VmRSS"))
                    .findFirst()
                    .orElseThrow();
            return Long.parseLong(resident.replaceAll("\\D", "")) * 1024;
        }
    }
}
