package dev.attention4j.internal.cpu;

import dev.attention4j.Conformance;
import dev.attention4j.Engine;
import dev.attention4j.Options;

class CpuConformanceTest extends Conformance {
    @Override
    protected Options where(Options options) {
        return options.withEngine(Engine.CPU);
    }
}
