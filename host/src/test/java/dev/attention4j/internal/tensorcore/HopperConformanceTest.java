package dev.attention4j.internal.tensorcore;

import dev.attention4j.Conformance;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.plan.Planner;

/** The {@code wgmma} kernels, interpreted, on a card so small that each block has several jobs. */
class HopperConformanceTest extends Conformance {
    private static final Planner PLANNER =
            Simulation.preferringWgmma(Cards.shrunk(Cards.H100, 2)).planner();

    @Override
    protected Options where(Options options) {
        return options.withEngine(Engine.TENSOR_CORE);
    }

    @Override
    protected Planner planner() {
        return PLANNER;
    }

    @Override
    protected boolean covers(Recipe recipe) {
        return recipe.type() != DataType.FLOAT32
                && !recipe.has(Trait.F32_QUERY)
                && Math.max(recipe.sizes().headSize(), recipe.sizes().valueSize()) <= 256;
    }

    @Override
    protected long workLimit() {
        return 60_000_000;
    }
}
