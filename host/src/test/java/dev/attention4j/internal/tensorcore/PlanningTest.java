package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.DataType;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.plan.NamedCard;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Operand;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Plans for cards that the tests do not have, from their descriptions. */
class PlanningTest {
    private static final Set<Gradient> QKV = Set.of(Gradient.Q, Gradient.K, Gradient.V);

    private final TensorCoreBackend backend = Simulation.of(Cards.A100).backend();

    static Stream<CudaDevice> cards() {
        return Stream.of(Cards.A100, Cards.RTX_4090, Cards.H100, Cards.RTX_5090);
    }

    @ParameterizedTest
    @MethodSource("cards")
    void everyKernelOfEveryHeadSizeFitsTheCard(CudaDevice card) {
        int[] sizes = {1, 40, 64, 65, 128, 129, 192, 256};
        for (int headSize : sizes) {
            for (int valueSize : sizes) {
                for (int queries : new int[] {1, 8192}) {
                    Inputs inputs = inputs(BFLOAT16, queries, headSize, valueSize);
                    assertFits(card, inputs, Options.causal());
                    assertFits(card, inputs, Options.causal().withRepeatable(false));
                    assertFits(
                            card, inputs, Options.defaults().withDropout(0.1, 1).withRepeatable(false));
                }
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "T4, FLOAT16, 448",
        "T4, FLOAT32, 224",
        "RTX_4090, FLOAT16, 576",
        "RTX_4090, FLOAT32, 384",
        "A100, FLOAT32, 576",
        "H100, BFLOAT16, 576",
        "H100, FLOAT32, 576"
    })
    void everyHeadSizeUpToTheCardsLargestFits(NamedCard card, DataType type, int largest) {
        for (int size = largest; size > 0; size -= 32) {
            for (int queries : new int[] {1, 8192}) {
                assertFits(
                        card.device(),
                        inputs(type, queries, size, size),
                        Options.causal().withRepeatable(false));
                assertFits(
                        card.device(),
                        inputs(type, queries, size, size),
                        Options.defaults().withDropout(0.1, 1));
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "1, 71, 1, 2048, 2048, false, true",
        "1, 8, 8, 64, 50000, true, false",
        "1, 8, 8, 16384, 77, false, true",
        "16, 16, 16, 1024, 1024, false, false",
        "1, 16, 16, 16384, 16384, false, false"
    })
    void backwardMakesPartsOnlyOfTilesThatAreTooFew(
            int batch, int heads, int keyHeads, int queries, int keys, boolean ofQueries, boolean ofKeys) {
        Tensor k = Tensor.placeholder(BFLOAT16, batch, keyHeads, keys, 64);
        Inputs inputs = Inputs.of(Tensor.placeholder(BFLOAT16, batch, heads, queries, 64), k, k);
        Summation summation = Summation.of(
                Job.of(
                        Call.of(inputs, Options.defaults().withRepeatable(false), QKV)
                                .problem(),
                        Cards.H100),
                QKV);

        assertThat(summation.parts(Operand.DQ) > 1).isEqualTo(ofQueries);
        assertThat(summation.parts(Operand.DK) > 1).isEqualTo(ofKeys);
        assertThat(summation.atomic() && ofKeys).isFalse();
    }

    @Test
    void olderCardsAreRefusedWithEveryReason() {
        Problem problem = problem(inputs(BFLOAT16, 100, 600, 64), Options.defaults());
        assertThat(backend.refusals(problem, Cards.T4))
                .satisfiesExactly(
                        reason -> assertThat(reason).contains("bf16 needs sm_80 or newer", "is sm_75", "f16 or f32"),
                        reason -> assertThat(reason).contains("up to 576", "600 and 64"));
        Problem wide = problem(inputs(FLOAT32, 100, 512, 512), Options.defaults());
        assertThat(backend.refusals(wide, Cards.T4)).isEmpty();
        assertThat(backend.refusals(wide.withGradients(Set.of(Gradient.Q)), Cards.T4))
                .singleElement()
                .asString()
                .contains("512 and 512 in f32", "shared memory", "has 65536", "tornado");
        assertThat(backend.refusals(problem(inputs(BFLOAT16, 100, 64, 64), Options.defaults()), Cards.V100))
                .singleElement()
                .asString()
                .contains("Tesla V100 is sm_70");
    }

    @ParameterizedTest
    @CsvSource({
        "64, 64, 96, 1, 1, threads must be",
        "48, 64, 128, 1, 1, a multiple of 64",
        "7, 0, 0, 0, 0, block-m must be",
        "64, 48, 128, 1, 1, block-n must be",
        "64, 64, 128, 9, 1, stages must be",
        "64, 64, 128, 1, 5000, splits must be",
        "128, 128, 128, 1, 1, would hold 256",
        "64, 128, 128, 2, 1, 101376 bytes of shared memory"
    })
    void anIllegalTilingIsRefusedWithItsRule(int blockM, int blockN, int threads, int stages, int splits, String rule) {
        Options options = Options.defaults().withTiling(new Tiling(blockM, blockN, threads, stages, splits));
        assertThat(backend.refusals(problem(inputs(BFLOAT16, 4096, 128, 128), options), Cards.RTX_4090))
                .anySatisfy(reason -> assertThat(reason).contains(rule));
    }

    @ParameterizedTest
    @CsvSource({"16, 0", "32, 32", "64, 128", "256, 0", "0, 128", "0, 16"})
    void aPartialRequestIsCompletedLegally(int blockM, int blockN) {
        Tiling requested = Tiling.AUTO.withBlocks(blockM, blockN);
        Problem problem =
                problem(inputs(BFLOAT16, 4096, 128, 128), Options.defaults().withTiling(requested));
        assertThat(backend.refusals(problem, Cards.A100)).isEmpty();
        Tiling tiling = backend.tiling(problem, Cards.A100);
        assertThat(requested.orElse(tiling)).isEqualTo(tiling);
    }

    @ParameterizedTest
    @CsvSource({"64, 128, 128, 384, 4", "128, 128, 128, 384, 2", "128, 128, 64, 384, 4", "128, 192, 64, 512, 4"})
    void aWholeTilingOfTheReleaseStillRunsOnWgmma(int size, int rows, int keys, int threads, int stages) {
        Options options = Options.defaults().withTiling(new Tiling(rows, keys, threads, stages, 1));
        Inputs plain = inputs(BFLOAT16, 512, size, size);
        Tensor bias = Tensor.allocate(BFLOAT16, 512, plain.k().size(2));
        for (Inputs inputs : List.of(plain, plain.withBias(bias))) {
            for (Set<Gradient> wanted : List.of(Set.<Gradient>of(), Set.of(Gradient.Q))) {
                var route = Simulation.of(Cards.H100).route(inputs, options, wanted);
                assertThat(route.kernel()).startsWith("wgmma");
                assertThat(route.tiling().withStages(stages)).isEqualTo(options.tiling());
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "1, 4, 100, 64, mma.sync forward, 64, 1",
        "60, 40, 70, 40, mma.sync forward, 64, 1",
        "1, 2, 970, 40, mma.sync forward, 64, 7",
        "12, 20, 220, 128, wgmma forward, 128, 1",
        "14, 96, 324, 40, wgmma forward, 192, 1",
        "16, 32, 1024, 64, wgmma forward, 256, 1"
    })
    void aSmallForwardGetsTheTilesThatWasteLeast(
            int batch, int heads, int length, int size, String kernel, int rows, int splits) {
        Tensor k = Tensor.placeholder(BFLOAT16, batch, 2, length, size);
        Inputs inputs = Inputs.of(Tensor.placeholder(BFLOAT16, batch, heads, length, size), k, k);
        Problem problem = problem(inputs, Options.defaults());
        Tiling tiling = backend.tiling(problem, Cards.H100);
        assertThat(backend.kernel(problem, Cards.H100, tiling)).startsWith(kernel);
        assertThat(List.of(tiling.blockM(), tiling.splits())).containsExactly(rows, splits);
    }

    @ParameterizedTest
    @CsvSource({"1, 32768, 33", "9, 8192, 3", "16, 8192, 2", "32, 8192, 1", "1, 600, 19", "1, 96, 1"})
    void decodeSplitsItsKeysUntilTheCardIsFull(int batch, int keys, int splits) {
        Tensor k = Tensor.placeholder(BFLOAT16, batch, 8, keys, 128);
        Problem problem = problem(Inputs.of(Tensor.placeholder(BFLOAT16, batch, 32, 1, 128), k, k), Options.causal());
        Tiling tiling = backend.tiling(problem, Cards.H100);
        assertThat(tiling.splits()).isEqualTo(splits);
        assertThat(backend.kernel(problem, Cards.H100, tiling)).contains("mma.sync decode, 4 heads in a tile");
    }

    @Test
    void aSweepHasTheDefaultAndAWindowLowersItsEstimate() {
        Inputs inputs = inputs(BFLOAT16, 8192, 128, 128);
        Problem causal = problem(inputs, Options.causal());
        Tiling tiling = backend.tiling(causal, Cards.A100);
        assertThat(backend.candidates(causal, Cards.A100)).contains(tiling).doesNotHaveDuplicates();
        assertThat(backend.source(causal, Cards.A100, tiling)).contains(".entry attention_forward", "mma.sync");

        Problem windowed = problem(inputs, Options.causal().withWindow(256, 0));
        assertThat(backend.estimate(windowed, Cards.A100, tiling).seconds())
                .isLessThan(backend.estimate(causal, Cards.A100, tiling).seconds() / 4);
    }

    private void assertFits(CudaDevice card, Inputs inputs, Options options) {
        Problem problem = Call.of(inputs, options, QKV).problem();
        assertThat(backend.refusals(problem, card)).isEmpty();
        Job job = Job.of(problem, card);
        Families.Choice choice = Families.SHIPPED.choose(job);
        List<Launch> launches =
                new ArrayList<>(Families.SHIPPED.backward(job, QKV, Summation.of(job, QKV), new Arguments()));
        launches.addAll(choice.family().forward(job, choice.tiling(), new Arguments()));
        launches.add(new Launch(MmaTiles.biasGradient(job), 1, new Arguments()));
        for (Launch launch : launches) {
            assertThat(launch.recipe().sharedBytes()).as("%s", launch.recipe()).isLessThanOrEqualTo(card.sharedBytes());
        }
    }

    private static Problem problem(Inputs inputs, Options options) {
        return Call.of(inputs, options, Set.of()).problem();
    }

    private static Inputs inputs(DataType type, int queries, int headSize, int valueSize) {
        return Inputs.of(
                Tensor.placeholder(type, 2, 16, queries, headSize),
                Tensor.placeholder(type, 2, 4, 8192, headSize),
                Tensor.placeholder(type, 2, 4, 8192, valueSize));
    }
}
