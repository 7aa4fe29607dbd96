package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.BATCH_INVARIANT;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.EVICTED;
import static dev.attention4j.internal.check.Trait.FP8;
import static dev.attention4j.internal.check.Trait.INT8;
import static dev.attention4j.internal.check.Trait.LATENT;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.SINKS;
import static dev.attention4j.internal.check.Trait.TOKEN_SCALES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.DataType;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Finding;
import dev.attention4j.internal.check.Judge;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.cuda.Context;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.plan.NamedCard;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The paths for 8-bit, latent and invariant keys, and for mixed steps, that the conformance suite does not take. */
class ServingKernelsTest {
    @ParameterizedTest
    @CsvSource({
        "T4, FLOAT8_E4M3, FLOAT16",
        "A100, FLOAT8_E4M3, FLOAT32",
        "H100, FLOAT8_E4M3, BFLOAT16",
        "T4, INT8, FLOAT32"
    })
    void everyByteIsWidenedExactly(NamedCard card, DataType stored, DataType type) {
        Tensor values = Tensor.allocate(stored, 1, 1, 1, 256);
        IntStream.range(0, 256).forEach(code -> values.memory().set(ValueLayout.JAVA_BYTE, code, (byte) code));
        Inputs oneKey = Inputs.of(Tensor.allocate(type, 1, 1, 1, 16), Tensor.allocate(stored, 1, 1, 1, 16), values);
        // Adding zero hides the one difference, which is the sign of zero.
        float[] expected = values.toFloatArray();
        IntStream.range(0, 256).forEach(code -> expected[code] += 0f);
        assertThat(on(card).forward(oneKey, Options.defaults()).get(Slot.OUT).toFloatArray())
                .isEqualTo(expected);
    }

    static Stream<Recipe> latent() {
        Recipe wide = Recipe.of(BFLOAT16, 1, 90, 576).valueSize(512).with(LATENT, CAUSAL);
        return Stream.of(
                wide.heads(1, 16, 1).pagesOf(64),
                wide.heads(1, 24, 1).with(FP8, TOKEN_SCALES, EVICTED).pagesOf(16),
                wide.heads(1, 40, 1).with(SINKS));
    }

    @ParameterizedTest
    @MethodSource("latent")
    void wideLatentValuesTakeOnePassOverTheKeys(Recipe recipe) {
        for (NamedCard card : List.of(NamedCard.A100, NamedCard.RTX_4090)) {
            Job job =
                    Job.of(Call.of(recipe.inputs(), recipe.options(), Set.of()).problem(), card.device());
            assertThat(new Launches(job, Map.of(), 1).attend(Families.SHIPPED.choose(job)))
                    .hasSize(1);
        }
        on(NamedCard.A100).assertRight(recipe.inputs(), recipe.options());
    }

    static Stream<Recipe> latentOnHopper() {
        return Stream.of(
                Recipe.of(BFLOAT16, 2, 140, 576)
                        .valueSize(512)
                        .heads(1, 40, 1)
                        .pagesOf(16)
                        .with(LATENT, CAUSAL, EVICTED),
                Recipe.of(FLOAT16, 20, 200, 392).valueSize(384).with(LATENT, MASK, SINKS, Trait.LARGE_SCORES));
    }

    @ParameterizedTest
    @MethodSource("latentOnHopper")
    void manyLatentHeadsRunOnWgmma(Recipe recipe) {
        Simulation card = on(NamedCard.H100);
        Options options = recipe.options().withTiling(Tiling.AUTO.withSplits(recipe.has(MASK) ? 2 : 1));
        assertThat(card.route(recipe.inputs(), options, Set.of()).kernel()).startsWith("latent wgmma");
        card.assertRight(recipe.inputs(), options);
    }

    @ParameterizedTest
    @CsvSource({"16, 64, 128, 1, 1", "32, 32, 128, 2, 3"})
    void warpsMayShareStrips(int queries, int keys, int threads, int stages, int splits) {
        Recipe recipe = Recipe.of(FLOAT32, 37, 150, 72).valueSize(64).with(MASK);
        for (Recipe each : List.of(recipe, recipe.with(LATENT), recipe.with(INT8, TOKEN_SCALES))) {
            on(NamedCard.A100)
                    .assertRight(
                            each.inputs(),
                            each.options().withTiling(new Tiling(queries, keys, threads, stages, splits)));
        }
    }

    static Stream<Recipe> invariant() {
        return Stream.of(
                Recipe.of(BFLOAT16, 3, 1700, 16).with(CAUSAL, SINKS),
                Recipe.of(FLOAT32, 2, 1100, 16).with(MASK),
                Recipe.of(FLOAT16, 1, 600, 256).with(LATENT));
    }

    @ParameterizedTest
    @MethodSource("invariant")
    void invariantBitsDoNotShowTheSplits(Recipe given) {
        Recipe recipe = given.with(BATCH_INVARIANT);
        Simulation card = on(NamedCard.A100);
        card.assertRight(recipe.inputs(), recipe.options());
        Map<Slot, Tensor> whole = card.forward(recipe.inputs(), recipe.options().withTiling(Tiling.AUTO.withSplits(1)));
        for (int splits : new int[] {2, 9}) {
            card.forward(recipe.inputs(), recipe.options().withTiling(Tiling.AUTO.withSplits(splits)))
                    .forEach((slot, split) -> assertThat(split.toFloatArray())
                            .isEqualTo(whole.get(slot).toFloatArray()));
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"H100", "A100"})
    void aMixedStepIsRight(NamedCard card) {
        Inputs pool = Recipe.of(BFLOAT16, 1, 16, 16).heads(50, 4, 1).inputs();
        Inputs step = step(
                Recipe.of(BFLOAT16, 4, 1, 16).heads(1, 105, 1).inputs().q().select(0, 0),
                pool.k(),
                pool.v(),
                new int[] {1, 0, 100, 1, 3},
                new int[] {790, 5, 130, 9, 300});
        on(card).assertRight(step, Options.causal());
        int[] chunksAmongTokens = {0, 1, 70, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 23, 1};
        int[] keys = IntStream.range(0, 15).map(n -> 80 + 9 * n).toArray();
        on(card).assertRight(step(step.q(), pool.k(), pool.v(), chunksAmongTokens, keys), Options.causal());
    }

    @Test
    void aMixedStepIsRightWhereOnlyTheCardKnowsItsOffsets() {
        Simulation card = Simulation.of(Cards.shrunk(Cards.H100, 16));
        Inputs pool = Recipe.of(BFLOAT16, 1, 16, 16).heads(40, 2, 1).inputs();
        Tensor q = Recipe.of(BFLOAT16, 2, 1, 16).heads(1, 45, 1).inputs().q().select(0, 0);
        Inputs step = step(q, pool.k(), pool.v(), new int[] {1, 40, 1, 1, 1, 1}, new int[] {20, 45, 9, 1, 30, 600});
        Context context = card.cuda().primaryContext(card.cuda().devices().getFirst());
        Tensor offsets = step.qOffsets().orElseThrow().reshape(1, 1, 1, 7);
        Placement placed = Placement.of(context, offsets, new Placement.Layout(0, 1));
        placed.write(offsets);
        Inputs unknown = step.withOffsets(placed.onDevice().reshape(7));

        Map<Slot, Tensor> outputs = card.forward(unknown, Options.causal().withLongestSequence(40, 640));

        Problem known = Call.of(step, Options.causal(), Set.of()).problem();
        assertThat(new Judge(known).judge(outputs)).isNotEmpty().allMatch(Finding::isRight);
    }

    @Test
    void aMixedStepLaunchesWhatItsPartsDoApart() {
        int[] queries = IntStream.range(0, 64).map(n -> n == 20 ? 2048 : 1).toArray();
        int[] keys =
                IntStream.range(0, 64).map(n -> n == 20 ? 4096 : 100 + 500 * n).toArray();
        Tensor pages = Tensor.placeholder(BFLOAT16, 2000, 8, 16, 128);
        Inputs step = step(Tensor.placeholder(BFLOAT16, 2111, 32, 128), pages, pages, queries, keys);
        List<StepShare> shares = StepShare.shares(
                Job.of(Call.of(step, Options.causal(), Set.of()).problem(), Cards.H100));
        assertThat(shares)
                .map(share -> Families.SHIPPED.choose(share.job()).family().name())
                .containsExactly("wgmma", "mma.sync");
        assertThat(shares.getFirst().job().byQueries(128).blocks()).isEqualTo(2048 / 128 * 32);
        Job decode = shares.getLast().job();
        int splits = Families.SHIPPED.choose(decode).tiling().splits();
        assertThat(32_000 / splits).as("the keys of the longest block").isLessThan(2048);
        assertThat(Scratch.rows(decode)).isEqualTo(64 * 32);
    }

    /** Packed queries over pages that all sequences share. */
    private static Inputs step(Tensor q, Tensor k, Tensor v, int[] queries, int[] keys) {
        int[] offsets = new int[queries.length + 1];
        Arrays.setAll(offsets, n -> IntStream.of(queries).limit(n).sum());
        int pages = (int) k.size(0);
        return Inputs.of(q, k, v)
                .withOffsets(Tensor.of(offsets))
                .withKvLengths(Tensor.of(keys))
                .withPageTable(Tensor.of(IntStream.range(0, pages).toArray()).broadcastTo(keys.length, pages));
    }

    private static Simulation on(NamedCard card) {
        return Simulation.of(Cards.shrunk(card.device(), 2));
    }
}
