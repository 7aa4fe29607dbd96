package dev.attention4j.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Attention;
import dev.attention4j.Device;
import dev.attention4j.Engine;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ExamplesTest {
    static List<Engine> engines() {
        return Attention.devices().stream().map(Device::engine).distinct().toList();
    }

    @ParameterizedTest
    @MethodSource("engines")
    void theLayerLearnsToRecall(Engine engine) {
        assertThat(new Recall().train(engine)).isLessThan(0.02);
    }

    @Test
    void aRotaryKernelFeedsAttentionInOneTaskGraph() throws Exception {
        assertThat(new Rotary().compare()).isLessThan(1e-5);
    }

    /** The outputs are below 4, where f16 values lie 2^-9 apart. */
    @ParameterizedTest
    @MethodSource("engines")
    void decodingEqualsOneCausalCall(Engine engine) {
        assertThat(new Decode().compare(engine)).isLessThanOrEqualTo(0x1p-9);
    }
}
