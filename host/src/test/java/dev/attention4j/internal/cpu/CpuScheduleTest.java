package dev.attention4j.internal.cpu;

import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.KEY_BIAS;
import static dev.attention4j.internal.check.Trait.SINKS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import dev.attention4j.Attention;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Mask;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How the cpu engine divides and skips work, and what that must not change. */
class CpuScheduleTest {
    private static final Options CPU = Options.defaults().withEngine(Engine.CPU);

    @Test
    void backwardInOnePassAndInTwoGivesTheSameBits() {
        Recipe recipe =
                Recipe.of(FLOAT32, 150, 290, 24).heads(1, 2, 1).with(BACKWARD, CAUSAL, DROPOUT, KEY_BIAS, SINKS);
        Options options = recipe.options().withEngine(Engine.CPU);
        Gradients alone = Attention.backward(recipe.inputs(), options.withTiling(new Tiling(64, 32, 1, 1, 1)));
        Gradients shared = Attention.backward(recipe.inputs(), options.withTiling(new Tiling(64, 32, 5, 1, 1)));
        assertThat(alone.present()).hasSize(5);
        for (Gradient gradient : alone.present()) {
            assertThat(shared.get(gradient).toFloatArray())
                    .isEqualTo(alone.get(gradient).toFloatArray());
        }
    }

    @Test
    void backwardTakesMoreKeysThanAWorkerSumsAtOnce() {
        Recipe recipe =
                Recipe.of(FLOAT32, 2, Backward.MOST_KEY_SUMS / 1024 + 100, 512).with(BACKWARD);
        Verdict verdict = Verifier.INSTALLED.verify(recipe.inputs(), CPU.withTiling(Tiling.AUTO.withThreads(1)));
        assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
    }

    @Test
    void theSumsOfATinyHeadStaySmallThoughItsRowsArePadded() {
        Tensor k = Tensor.of(new float[] {1}).broadcastTo(1, 1, 1 << 20, 1);
        Tensor q = k.slice(2, 0, 1);
        Options options = CPU.withWindow(9, 0).withTiling(Tiling.AUTO.withThreads(1));
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadAllocatedBytes();

        Gradients gradients = Attention.backward(Inputs.of(q, k, k).withDout(q), options);

        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(40_000_000);
        assertThat(gradients.get(Gradient.V).get(0, 0, k.size(2) - 1, 0)).isEqualTo(0.1f);
    }

    @Test
    void withFixedSplitsASequencesBitsDoNotDependOnItsNeighbours() {
        Inputs both =
                Recipe.of(FLOAT32, 1, 2000, 16).heads(2, 4, 1).inputs().withKvLengths(Tensor.of(new int[] {900, 2000}));
        Inputs alone = Inputs.of(
                first(both.q()),
                first(both.k()).slice(2, 0, 900),
                first(both.v()).slice(2, 0, 900));
        Options options = CPU.withTiling(Tiling.AUTO.withSplits(3));
        assertThat(first(Attention.forward(both, options).out()).toFloatArray())
                .isEqualTo(Attention.forward(alone, options).out().toFloatArray());
    }

    @Test
    void oneHeadHasWorkForEveryThread() {
        Problem prefill = describe(1024, 1024, 16);
        Tiling byRows = Tilings.choose(prefill);
        assertThat(Blocks.count(prefill, byRows.blockM()) * byRows.splits()).isGreaterThanOrEqualTo(16);
        assertThat(Tilings.choose(describe(1, 32_768, 16)).splits()).isGreaterThanOrEqualTo(16);
    }

    @Test
    void oneDeepSequenceAmongManyShortOnesIsSplitAndComesFirst() {
        int[] lengths = new int[64];
        Arrays.fill(lengths, 100);
        lengths[40] = 32_000;
        Tensor k = Tensor.placeholder(FLOAT32, 64, 1, 32_000, 128);
        Inputs inputs =
                Inputs.of(Tensor.placeholder(FLOAT32, 64, 4, 1, 128), k, k).withKvLengths(Tensor.of(lengths));
        Problem step = Call.of(inputs, CPU.withTiling(Tiling.AUTO.withThreads(4)), Set.of())
                .problem();
        Tiling tiling = Tilings.choose(step);
        var blocks = new Blocks();
        var first = new Rows();

        blocks.number(step, tiling.blockM());
        blocks.find(step, 0, first);

        assertThat(tiling.splits()).isGreaterThanOrEqualTo(8);
        assertThat(first.batch()).isEqualTo(40);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 40})
    void invariantBitsIgnoreThreadsSplitsAndBlocks(int group) {
        Inputs inputs = Recipe.of(FLOAT32, 9, 3500, 16).heads(1, group, 1).inputs();
        Inputs last = inputs.withTensors(inputs.q().slice(2, 8, 9), inputs.k(), inputs.v());
        Options options = CPU.withWindow(2501, 0).withBatchInvariant(true);
        float[] alone = Attention.forward(last, options.withTiling(Tiling.AUTO.withThreads(1)))
                .out()
                .toFloatArray();

        for (Tiling tiling : List.of(new Tiling(7, 256, 1, 1, 1), new Tiling(64, 256, 3, 1, 2))) {
            Tensor out = Attention.forward(inputs, options.withTiling(tiling)).out();
            assertThat(out.slice(2, 8, 9).toFloatArray()).as("%s", tiling).isEqualTo(alone);
        }
    }

    @Test
    void theTablesGradientIgnoresTheThreads() {
        Inputs inputs =
                Recipe.of(FLOAT32, 300, 300, 8).heads(2, 2, 1).with(BACKWARD).inputs();
        float[] buckets = new float[5];
        Options options = CPU.withScore((s, _, _, p, j) -> s + buckets[Math.abs(p - j) % 5], buckets);
        Gradients alone = Attention.backward(inputs, options.withTiling(new Tiling(512, 256, 1, 1, 1)));
        Gradients shared = Attention.backward(inputs, options.withTiling(new Tiling(64, 256, 5, 1, 1)));

        assertThat(shared.get(Gradient.TABLES).toFloatArray())
                .doesNotContain(0)
                .isEqualTo(alone.get(Gradient.TABLES).toFloatArray());
    }

    @Test
    void aCachePlannedForPrefillSplitsItsKeysToDecode() {
        Tiling planned = Tilings.choose(describe(32_768, 32_768, 4));
        assertThat(planned.splits()).isOne();
        assertThat(Tilings.refit(planned, describe(1, 32_768, 4)).splits()).isGreaterThanOrEqualTo(4);
    }

    /** A weight of zero times a NaN would show. */
    @Test
    void tilesThatTheWindowOrTheMaskHidesAreNeverMultiplied() {
        Inputs inputs = Recipe.of(FLOAT32, 40, 512, 16).inputs();
        Options window = CPU.withWindow(60, 0);
        Inputs masked = inputs.withMask(Mask.of((_, key) -> key >= 384));
        float[] byWindow = Attention.forward(inputs, window).out().toFloatArray();
        float[] byMask = Attention.forward(masked, CPU).out().toFloatArray();

        Copier.fill(inputs.v().slice(2, 0, 384), Float.NaN);

        assertThat(Attention.forward(inputs, window).out().toFloatArray()).isEqualTo(byWindow);
        assertThat(Attention.forward(masked, CPU).out().toFloatArray()).isEqualTo(byMask);
    }

    @Test
    void takesHeadSizesUpToItsLimitAndRefusesLargerOnes() {
        Inputs largest = Recipe.of(FLOAT32, 1, 2, 1 << 18).inputs();
        assertThat(Verifier.INSTALLED.verify(largest, CPU).status()).isEqualTo(Verdict.Status.PASSED);

        Tensor larger = Tensor.placeholder(FLOAT32, 1, 1, 2, (1 << 18) + 1);
        assertThatThrownBy(() -> Attention.plan(Inputs.of(larger, larger, larger), CPU))
                .isInstanceOf(RefusalException.class)
                .hasMessageContaining("head sizes up to 262144");
    }

    @Test
    void refusesATilingWithEveryReason() {
        Options options = CPU.withTiling(new Tiling(5000, 64, 1, 2, 1));
        assertThatThrownBy(() -> Attention.forward(Recipe.of(FLOAT32, 4, 4, 4).inputs(), options))
                .isInstanceOf(RefusalException.class)
                .hasMessageContainingAll("block-m must be at most 4096", "is 5000", "stages must be at most 1");
    }

    private static Problem describe(long queries, long keys, int threads) {
        Tensor k = Tensor.placeholder(FLOAT32, 1, 1, keys, 64);
        Inputs inputs = Inputs.of(Tensor.placeholder(FLOAT32, 1, 1, queries, 64), k, k);
        return Call.of(inputs, CPU.withTiling(Tiling.AUTO.withThreads(threads)), Set.of())
                .problem();
    }

    private static Tensor first(Tensor tensor) {
        return tensor.slice(0, 0, 1);
    }
}
