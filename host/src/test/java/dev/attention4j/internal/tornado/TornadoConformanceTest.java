package dev.attention4j.internal.tornado;

import dev.attention4j.Conformance;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.internal.plan.Planner;

/** The suite with short sequences, on the simulator or on the SDK's best device, which may be a CPU. */
class TornadoConformanceTest extends Conformance {
    /** With little local memory the tiles are small, so that short sequences span several. */
    private static final Planner PLANNER = Cards.planner(Cards.shrunk(1L << 30, 12 * 1024));

    @Override
    protected Options where(Options options) {
        return options.withEngine(Engine.TORNADO);
    }

    @Override
    protected Planner planner() {
        return PLANNER;
    }

    @Override
    protected long workLimit() {
        return 2_000_000;
    }
}
