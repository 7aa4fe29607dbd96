package dev.attention4j.djl;

import ai.djl.ndarray.types.Shape;
import dev.attention4j.djl.Transformer.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** Times a training step at 4,096 tokens. Its name keeps it out of the tests; the module's README has the command. */
@OnPyTorch
class StepBenchmark {
    @Test
    void timeAStep() throws IOException {
        Kind kind = Kind.valueOf(System.getProperty("attention", "OURS"));
        try (var transformer = Transformer.of(kind, 256, 4)) {
            double[] seconds = new double[12];
            double[] cpuSeconds = new double[seconds.length];
            float loss = 0;
            for (int step = 0; step < seconds.length; step++) {
                long start = System.nanoTime();
                double cpuStart = cpuSeconds();
                loss = transformer.step(new Shape(1, 4096, 256));
                seconds[step] = (System.nanoTime() - start) / 1e9;
                cpuSeconds[step] = cpuSeconds() - cpuStart;
            }
            Arrays.sort(seconds, 5, 12);
            Arrays.sort(cpuSeconds, 5, 12);
            String peak = Files.readAllLines(Path.of("/proc/self/status")).stream()
                    .filter(line -> line.startsWith("VmHWM"))
                    .findFirst()
                    .orElseThrow();
            System.out.printf(
                    "%s: median of the last 7 steps %.2f s, %.2f s of CPU, loss %s, %s%n",
                    kind, seconds[8], cpuSeconds[8], loss, peak);
        }
    }

    private static double cpuSeconds() {
        return (double) ProcessHandle.current()
                        .info()
                        .totalCpuDuration()
                        .orElseThrow()
                        .toMillis()
                / 1000;
    }
}
