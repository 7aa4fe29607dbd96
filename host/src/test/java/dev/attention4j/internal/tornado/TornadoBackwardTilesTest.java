package dev.attention4j.internal.tornado;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.plan.BackwardTilings;
import org.junit.jupiter.api.Test;

class TornadoBackwardTilesTest {
    private static final Recipe SMALL =
            Recipe.of(DataType.FLOAT32, 20, 40, 8).heads(1, 1, 1).with(Trait.BACKWARD, Trait.CAUSAL);

    private final BackwardTilings tilings = new BackwardTilings(
            Cards.planner(Cards.present()),
            SMALL.inputs(),
            SMALL.options().withEngine(Engine.TORNADO).withTiling(Tiling.AUTO.withBlocks(32, 16)));

    @Test
    void backwardMayHaveOtherTilesThanForward() {
        tilings.assertRight(Tiling.AUTO.withBlocks(16, 32));
        assertThatThrownBy(() -> tilings.profile(Tiling.AUTO.withBlocks(4, 64))).hasMessageContaining("backward");
    }

    @Test
    void aProfileTimesEachKernel() {
        assertThat(tilings.profile(Tiling.AUTO).values()).hasSize(5).allMatch(milliseconds -> milliseconds > 0);
    }
}
