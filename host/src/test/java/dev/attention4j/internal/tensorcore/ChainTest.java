package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.BFLOAT16;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Gradient;
import dev.attention4j.Options;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.hopper.HopperKeyGradients;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.support.Delta;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The rules of kernels that overlap. The interpreter runs one after the other, and so would show no breach. */
class ChainTest {
    private static final String WAIT = "griddepcontrol.wait";
    private static final String ADMIT = "griddepcontrol.launch_dependents";
    private static final Set<Gradient> ALL = Set.of(Gradient.Q, Gradient.K, Gradient.V);

    @ParameterizedTest
    @ValueSource(ints = {64, 200})
    void aKernelWaitsBeforeItLoadsOrAdmitsTheNextUnlessItIsConcurrent(int size) {
        for (KernelRecipe recipe : backward(Cards.H100, 1, size, ALL)) {
            Kernel kernel = recipe.build();
            assertThat(kernel.startsEarly()).isTrue();
            assertThat(kernel.text()).contains(WAIT, ADMIT).doesNotContain("ld.global.nc");
            String early = kernel.text().substring(0, kernel.text().indexOf(WAIT));
            assertThat(early.contains(ADMIT)).as("%s", recipe).isEqualTo(isConcurrent(recipe));
            assertThat(early.contains("fence.acq_rel.gpu")).as("%s", recipe).isEqualTo(isConcurrent(recipe));
            assertThat(early.contains("ld.global")).as("%s", recipe).isEqualTo(isConcurrent(recipe));
        }
    }

    @Test
    void dkRunsBesideDqOnlyIfDeltaCameBeforeBoth() {
        List<KernelRecipe> small = backward(Cards.H100, 1, 200, ALL);
        assertThat(small.getFirst()).isInstanceOf(Delta.class);
        assertThat(small.subList(1, 4)).map(ChainTest::isConcurrent).containsExactly(false, true, true);

        List<KernelRecipe> large = backward(Cards.H100, 400, 200, ALL);
        assertThat(large.getFirst().completesStatistics()).isTrue();
        assertThat(large).map(ChainTest::isConcurrent).containsExactly(false, false, true);

        assertThat(backward(Cards.H100, 1, 200, Set.of(Gradient.V))).noneMatch(ChainTest::isConcurrent);
    }

    @Test
    void anOlderCardChainsNothing() {
        assertThat(backward(Cards.A100, 1, 64, ALL)).map(KernelRecipe::build).noneMatch(Kernel::startsEarly);
    }

    private static boolean isConcurrent(KernelRecipe recipe) {
        return recipe instanceof HopperKeyGradients keys && keys.concurrent();
    }

    private static List<KernelRecipe> backward(CudaDevice card, int batch, int size, Set<Gradient> wanted) {
        Recipe recipe = Recipe.of(BFLOAT16, 70, 70, size).heads(batch, 2, 2);
        Job job = Job.of(Call.of(recipe.inputs(), Options.defaults(), wanted).problem(), card);
        return new Launches(job, Map.of(), 1)
                .backward(Families.SHIPPED, wanted, Summation.of(job, wanted)).stream()
                        .map(Launch::recipe)
                        .toList();
    }
}
