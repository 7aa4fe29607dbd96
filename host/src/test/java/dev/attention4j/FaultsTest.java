package dev.attention4j;

import static dev.attention4j.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.attention4j.internal.check.Recipe;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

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
}
