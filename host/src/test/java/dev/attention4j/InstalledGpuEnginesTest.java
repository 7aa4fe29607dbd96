package dev.attention4j;

import java.util.List;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** The whole suite on each GPU engine that this machine has. */
@ParameterizedClass(allowZeroInvocations = true)
@MethodSource("engines")
class InstalledGpuEnginesTest extends Conformance {
    private final Engine engine;

    InstalledGpuEnginesTest(Engine engine) {
        this.engine = engine;
    }

    static List<Engine> engines() {
        return Attention.devices().stream()
                .filter(Device::isGpu)
                .map(Device::engine)
                .distinct()
                .toList();
    }

    @Override
    protected Options where(Options options) {
        return options.withEngine(engine);
    }
}
