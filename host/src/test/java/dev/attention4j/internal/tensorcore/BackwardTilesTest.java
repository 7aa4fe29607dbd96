package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.MASK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.attention4j.Engine;
import dev.attention4j.RefusalException;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.plan.BackwardTilings;
import org.junit.jupiter.api.Test;

class BackwardTilesTest {
    private static final Recipe SMALL =
            Recipe.of(BFLOAT16, 70, 140, 16).heads(1, 1, 1).with(BACKWARD, CAUSAL);

    @Test
    void everyCandidateOfBothFamiliesIsRight() {
        BackwardTilings tilings = on(Cards.H100, SMALL.with(MASK), true);

        assertThat(tilings.candidates()).extracting(Tiling::threads).contains(128, 256, 384);
        tilings.candidates().forEach(tilings::assertRight);
    }

    @Test
    void everyCandidateThatAddsAtomicallyIsRight() {
        BackwardTilings tilings =
                on(Cards.A100, Recipe.of(FLOAT16, 70, 70, 64).heads(1, 1, 1).with(BACKWARD), false);

        assertThat(tilings.candidates()).hasSizeGreaterThan(1).allSatisfy(tilings::assertRight);
    }

    @Test
    void theTilingChoosesTheKernelsThatAProfileNames() {
        BackwardTilings tilings = on(Cards.H100, SMALL.with(MASK), true);

        assertThat(tilings.profile(Tiling.AUTO).keySet())
                .containsSubsequence("HopperForward", "HopperQueryGradient", "HopperKeyGradients");
        assertThat(tilings.profile(Tiling.AUTO.withThreads(128)).keySet())
                .containsSubsequence("HopperForward", "KeyGradients", "QueryGradient");
    }

    @Test
    void anUnknownTilingIsRefusedWithTheKnownOnes() {
        assertThatThrownBy(() -> on(Cards.A100, SMALL, true).profile(Tiling.AUTO.withBlocks(48, 64)))
                .isInstanceOf(RefusalException.class)
                .hasMessageContainingAll("no such tiling as 48/64", "32/64/128/2");
    }

    private static BackwardTilings on(CudaDevice card, Recipe recipe, boolean repeatable) {
        return new BackwardTilings(
                Simulation.of(Cards.shrunk(card, 1)).planner(),
                recipe.inputs(),
                recipe.options().withEngine(Engine.TENSOR_CORE).withRepeatable(repeatable));
    }
}
