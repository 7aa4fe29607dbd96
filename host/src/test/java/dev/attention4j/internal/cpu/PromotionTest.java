package dev.attention4j.internal.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.internal.check.Recipe;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class PromotionTest {
    @Test
    void aWarmUpPromotesWhatItsCallUsesAndKeepsTheBits() {
        assumeTrue(KernelChoice.LANES > 1, "this JVM has no vector form");
        Inputs inputs = Recipe.of(DataType.FLOAT32, 28, 28, 32).inputs();
        Options options = Options.defaults().withEngine(Engine.CPU);
        List<float[]> outs = new ArrayList<>();
        Runnable call = () -> outs.add(Attention.forward(inputs, options).out().toFloatArray());

        Attention.warmUp(call);
        // A busy machine may need longer than a warm-up waits.
        Promotion.hasten(System.nanoTime() + Duration.ofMinutes(1).toNanos());
        call.run();

        assertThat(Promotion.isReadyElseWanted(Routine.PRODUCTS)).isTrue();
        assertThat(outs).hasSizeGreaterThan(1).allMatch(out -> Arrays.equals(out, outs.getFirst()));
    }

    @ParameterizedTest
    @EnumSource
    void anExerciseCanBeRepeated(Routine routine) {
        Runnable exercise = routine.exercise(KernelChoice.LANES > 1 ? new VectorKernels() : new ScalarKernels());
        assertThatNoException().isThrownBy(() -> {
            exercise.run();
            exercise.run();
        });
    }
}
