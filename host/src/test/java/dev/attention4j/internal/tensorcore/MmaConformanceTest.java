package dev.attention4j.internal.tensorcore;

import dev.attention4j.Conformance;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.plan.Planner;

/** The {@code mma.sync} kernels, interpreted, on a card with the least shared memory. */
class MmaConformanceTest extends Conformance {
    private static final Planner PLANNER =
            Simulation.of(Cards.shrunk(Cards.RTX_4090, 4)).planner();

    @Override
    protected Options where(Options options) {
        return options.withEngine(Engine.TENSOR_CORE);
    }

    @Override
    protected Planner planner() {
        return PLANNER;
    }

    @Override
    protected boolean takes(Recipe recipe) {
        boolean wide = recipe.sizes().headSize() + recipe.sizes().valueSize() > 768;
        return !(wide && recipe.type() == DataType.FLOAT32);
    }

    @Override
    protected int cost(Recipe recipe) {
        return recipe.type() == DataType.FLOAT32 ? 6 : 1;
    }

    @Override
    protected long workLimit() {
        return 60_000_000;
    }
}
