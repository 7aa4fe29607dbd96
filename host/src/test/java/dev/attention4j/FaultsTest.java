package dev.attention4j;

import static dev.attention4j.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.attention4j.internal.check.Recipe;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

class FaultsTest {
    private static final Options CPU = Options.defaults().withEngine(Engine.CPU);

    private final Inputs inputs = Recipe.of(FLOAT32, 300, 300, 8).inputs();
    private final float[] expected = Attention.forward(inputs, CPU).out().toFloatArray();

    @AfterEach
    void theLibraryStillWorks() {
        assertThat(Attention.forward(inputs, CPU).out().toFloatArray()).isEqualTo(expected);
    }

    @Test
    void anInterruptStopsACallAndStaysSet() {
        Thread.currentThread().interrupt();
        try {
            assertThatExceptionOfType(AttentionException.class)
                    .isThrownBy(() -> Attention.forward(inputs, CPU))
                    .withMessage("interrupted");
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @Test
    void whatAMaskThrowsOnAnyWorkerReachesTheCaller() {
        Inputs faulty = inputs.withMask(Mask.of((query, _) -> 1 / (query - 299) > 0));
        assertThatExceptionOfType(ArithmeticException.class).isThrownBy(() -> Attention.forward(faulty, CPU));
    }

    @Test
    void runningOutOfMemoryNamesTheBytes() {
        Tensor vast = Tensor.placeholder(FLOAT32, 1, 1L << 20, 1L << 24, 64);
        assertThatExceptionOfType(AttentionException.class)
                .isThrownBy(() -> Attention.prepare(Inputs.of(vast, vast, vast), CPU))
                .withMessageContaining("cannot allocate " + (1L << 52) + " bytes");
    }

    /** Each cycle fills 128 KB of buffers, so a leak of them would be over a gigabyte. */
    @Test
    @EnabledOnOs(OS.LINUX)
    void tenThousandCyclesLeakNoMemory() throws IOException {
        Inputs step = Recipe.of(FLOAT32, 1, 256, 64).inputs();
        Result result = Attention.forward(step, CPU);
        long before = residentBytesOffTheHeap();
        for (int cycle = 0; cycle < 10_000; cycle++) {
            try (PreparedAttention call = Attention.prepare(step, CPU)) {
                call.upload(step);
                call.forward();
                call.download(result);
            }
        }
        assertThat(residentBytesOffTheHeap() - before).isLessThan(300_000_000);
    }

    /** A lower bound, since not all of the heap need be resident; so the heap is first made small. */
    private static long residentBytesOffTheHeap() throws IOException {
        ManagementFactory.getMemoryMXBean().gc();
        long heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getCommitted();
        String resident = Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmRSS"))
                .findFirst()
                .orElseThrow();
        return Long.parseLong(resident.replaceAll("\\D", "")) * 1024 - heap;
    }
}
