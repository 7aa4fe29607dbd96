package dev.attention4j.internal.tornado;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.ALIBI;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.BSHD;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.EVICTED;
import static dev.attention4j.internal.check.Trait.F32_QUERY;
import static dev.attention4j.internal.check.Trait.INT8;
import static dev.attention4j.internal.check.Trait.KEY_BIAS;
import static dev.attention4j.internal.check.Trait.KV_LENGTHS;
import static dev.attention4j.internal.check.Trait.LAMBDA_MASK;
import static dev.attention4j.internal.check.Trait.LARGE_SCORES;
import static dev.attention4j.internal.check.Trait.LATENT;
import static dev.attention4j.internal.check.Trait.LOWEST_BIAS;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.NAN_QUERY;
import static dev.attention4j.internal.check.Trait.NEGATIVE_OFFSET;
import static dev.attention4j.internal.check.Trait.NEGATIVE_SCALE;
import static dev.attention4j.internal.check.Trait.PACKED;
import static dev.attention4j.internal.check.Trait.PADDING_MASK;
import static dev.attention4j.internal.check.Trait.SINKS;
import static dev.attention4j.internal.check.Trait.SOFTCAP;
import static dev.attention4j.internal.check.Trait.STRIDED;
import static dev.attention4j.internal.check.Trait.TOKEN_SCALES;
import static dev.attention4j.internal.check.Trait.TOP_LEFT;
import static dev.attention4j.internal.check.Trait.WINDOW;
import static dev.attention4j.internal.check.Trait.ZERO_SCALE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each kernel, each shape of tile and each option, at sizes that the simulator runs quickly. */
class KernelsTest {
    private static final Trait[] EVERY_OPTION = {CAUSAL, WINDOW, SOFTCAP, ALIBI, SINKS, BIAS, MASK, DROPOUT};
    private static final Tiling SMALL = blocks(16, 16);
    private static final Planner PLANNER = Cards.planner(Cards.present());

    static Stream<Arguments> cases() {
        Stream<Arguments> everyForm = Stream.of(blocks(1, 8), blocks(8, 32).withSplits(2), SMALL)
                .flatMap(tiling -> Stream.of(
                        Arguments.of(
                                tiling,
                                small(FLOAT32).heads(3, 2, 1).with(EVERY_OPTION).with(PACKED)),
                        Arguments.of(
                                tiling,
                                small(BFLOAT16)
                                        .heads(2, 2, 2)
                                        .with(EVERY_OPTION)
                                        .pagesOf(7)),
                        Arguments.of(
                                tiling,
                                small(FLOAT16)
                                        .heads(2, 2, 1)
                                        .with(F32_QUERY, BSHD)
                                        .pagesOf(8)),
                        Arguments.of(
                                tiling,
                                Recipe.of(FLOAT32, 9, 150, 6)
                                        .valueSize(4)
                                        .pagesOf(8)
                                        .with(EVICTED, LATENT, INT8, TOKEN_SCALES)),
                        Arguments.of(tiling, small(FLOAT32).with(NAN_QUERY, CAUSAL, NEGATIVE_OFFSET))));
        Stream<Arguments> everyTile = Stream.of(
                        blocks(128, 64),
                        blocks(64, 64).withThreads(128),
                        blocks(64, 128),
                        blocks(32, 256),
                        blocks(16, 64),
                        blocks(32, 8),
                        SMALL.withThreads(64))
                .map(tiling -> Arguments.of(
                        tiling,
                        Recipe.of(FLOAT16, tiling.blockM() + 3, tiling.blockN() + 5, 18)
                                .valueSize(tiling.blockN() + 1)
                                .with(BACKWARD)));
        Stream<Arguments> backward = Stream.of(
                        small(FLOAT32).heads(3, 2, 1).with(EVERY_OPTION).with(PACKED),
                        small(BFLOAT16).heads(2, 2, 2).with(EVERY_OPTION).with(KV_LENGTHS, STRIDED),
                        small(FLOAT32).heads(2, 2, 1).with(KEY_BIAS, PADDING_MASK, NEGATIVE_SCALE),
                        small(FLOAT32).with(LOWEST_BIAS, LAMBDA_MASK, SINKS),
                        small(FLOAT32).with(LARGE_SCORES, CAUSAL, TOP_LEFT),
                        small(FLOAT32).with(ZERO_SCALE, CAUSAL))
                .map(recipe -> Arguments.of(SMALL, recipe.with(BACKWARD)));
        return Stream.of(everyForm, everyTile, backward).flatMap(Function.identity());
    }

    @ParameterizedTest
    @MethodSource("cases")
    void equalsTheReference(Tiling tiling, Recipe recipe) {
        assertPasses(PLANNER, recipe.inputs(), recipe.options().withTiling(tiling));
    }

    @ParameterizedTest
    @ValueSource(ints = {17, 20, 32})
    void largeBlocksTakeTermsByOnesFoursAndSixteens(int headSize) {
        Recipe recipe = Recipe.of(FLOAT32, 19, 21, headSize).with(BACKWARD);
        assertPasses(
                PLANNER,
                recipe.inputs(),
                recipe.options().withTiling(blocks(64, 64).withThreads(64)));
    }

    /** The sizes of the bias are those of the scores, or 1, by the bits of {@code broadcast}. */
    @ParameterizedTest
    @ValueSource(ints = {0b0001, 0b0110, 0b1011, 0b1111})
    void sumsTheGradientOfTheBiasOverItsBroadcastAxes(int broadcast) {
        Inputs inputs =
                Recipe.of(FLOAT32, 19, 21, 4).heads(2, 2, 1).with(BACKWARD).inputs();
        Tensor bias = Recipe.of(FLOAT32, 19, 1, 21).heads(2, 2, 1).inputs().q();
        for (int axis = 0; axis < 4; axis++) {
            bias = (broadcast >> axis & 1) == 0 ? bias : bias.slice(axis, 0, 1);
        }
        assertPasses(PLANNER, inputs.withBias(bias), Options.causal().withTiling(SMALL));
    }

    @ParameterizedTest
    @ValueSource(longs = {-(1L << 60), -(1L << 31), 1L << 31, 1L << 60})
    void takesOffsetsPastTheRangeOfAnInt(long offset) {
        assertPasses(
                PLANNER,
                Recipe.of(FLOAT32, 19, 21, 4).inputs(),
                Options.causal().withQueryOffset(offset).withTiling(SMALL));
    }

    /** The window starts within the second split, and the last is ragged. */
    @Test
    void invariantBitsAreTheSameWhetherSplitsShareAWorkGroupOrNot() {
        Inputs inputs = Recipe.of(FLOAT32, 2, 1700, 4).inputs();
        Options options =
                Options.causal().withWindow(1100, 0).withBatchInvariant(true).withEngine(Engine.TORNADO);
        List<Result> results = Stream.of(blocks(4, 32), blocks(4, 32).withSplits(1))
                .map(tiling -> {
                    Call call = Call.of(inputs, options.withTiling(tiling), Set.of());
                    Route route = PLANNER.route(call.problem(), options.withTiling(tiling));
                    assertThat(route.tiling().splits()).isEqualTo(tiling.splits() == 1 ? 1 : 4);
                    Result result = call.newResult();
                    route.run(call.targets(result));
                    return result;
                })
                .toList();
        assertThat(results.getFirst().out().toFloatArray())
                .isEqualTo(results.getLast().out().toFloatArray());
        assertThat(results.getFirst().lse().toFloatArray())
                .isEqualTo(results.getLast().lse().toFloatArray());
        assertPasses(PLANNER, inputs, options.withTiling(blocks(4, 32)));
    }

    /** Four slices in one work group, and five in two. */
    @Test
    void theSplitKernelTakesValuesWiderThanItsTile() {
        Inputs latent =
                Recipe.of(BFLOAT16, 8, 70, 130).valueSize(125).with(LATENT).inputs();
        assertPasses(PLANNER, latent, Options.causal().withTiling(blocks(8, 32)));
        assertPasses(
                PLANNER,
                Recipe.of(FLOAT32, 4, 530, 4).valueSize(150).inputs(),
                Options.causal()
                        .withBatchInvariant(true)
                        .withTiling(blocks(4, 32).withSplits(1)));
    }

    @Test
    void latentValuesTakeNoMemory() {
        Inputs latent = Recipe.of(BFLOAT16, 1, 100, 8).valueSize(6).with(LATENT).inputs();
        Function<Inputs, Long> bytes = inputs -> Buffers.footprint(
                        Call.of(inputs, Options.defaults(), Set.of()).problem())
                .bytes();
        assertThat(bytes.apply(Inputs.of(latent.q(), latent.k(), latent.v())) - bytes.apply(latent))
                .isEqualTo(100 * 6 * Short.BYTES);
    }

    @Test
    void anotherScaleSoftcapOrDropoutRateRunsTheSameKernels() {
        TornadoCard card = Cards.shrunk(1L << 30, 12 * 1024);
        var backend = new TornadoBackend(Optional.empty(), card);
        var verifier = new Verifier(new Planner(List.of(backend)));
        Inputs inputs =
                Recipe.of(DataType.FLOAT32, 17, 20, 4).with(Trait.BACKWARD).inputs();
        Set<Footprint> rooms = new HashSet<>();
        for (int n = 1; n <= 3; n++) {
            Options options =
                    Options.defaults().withScale(0.3 * n).withSoftcap(n).withDropout(0.1 * n, n);
            Verdict verdict = verifier.verify(inputs, options.withEngine(Engine.TORNADO));
            assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
            rooms.add(backend.room(card));
        }
        assertThat(rooms).as("a second session would take more room").hasSize(1);
    }

    /** The device is so small that the mask's six strips arrive one by one. */
    @Test
    void summarisesAMaskThatArrivesInPieces() {
        Recipe recipe = Recipe.of(FLOAT32, 130, 70, 2).heads(1, 2, 1).with(MASK);
        assertPasses(Cards.planner(Cards.shrunk(1 << 20, 48 * 1024)), recipe.inputs(), Options.defaults());
    }

    @Test
    void dropoutKeepsItsPatternOnABackEndThatCannotShiftLongs() {
        TornadoCard present = Cards.present();
        var card = new TornadoCard("spirv", present.number(), present.name(), present.isGpu(), present.limits());
        Recipe recipe = small(FLOAT32).heads(2, 2, 1).with(DROPOUT);
        assertThat(card.shiftsLongs()).isFalse();
        assertPasses(Cards.planner(card), recipe.inputs(), recipe.options().withTiling(SMALL));
    }

    @Test
    void aDeviceWithNoLocalMemoryRunsForwardByRows() {
        Planner planner = Cards.planner(Cards.shrunk(1 << 30, 0));
        Inputs inputs = small(FLOAT32).inputs();
        assertThat(Cards.route(planner, inputs, Options.causal(), Set.of()).kernel())
                .startsWith("@Parallel");
        assertPasses(planner, inputs, Options.causal());
    }

    private static void assertPasses(Planner planner, Inputs inputs, Options options) {
        Verdict verdict = new Verifier(planner).verify(inputs, options.withEngine(Engine.TORNADO));
        assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
    }

    private static Recipe small(DataType type) {
        return Recipe.of(type, 35, 83, 6);
    }

    private static Tiling blocks(int rows, int columns) {
        return Tiling.AUTO.withBlocks(rows, columns);
    }
}
