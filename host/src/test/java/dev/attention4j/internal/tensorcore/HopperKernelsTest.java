package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.KV_LENGTHS;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.PACKED;
import static dev.attention4j.internal.check.Trait.SINKS;
import static dev.attention4j.internal.check.Trait.SOFTCAP;
import static dev.attention4j.internal.check.Trait.WINDOW;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Mask;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Judge;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.plan.ResidentCall;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Margins;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.hopper.HopperForward;
import dev.attention4j.kernels.hopper.HopperRecipe;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The paths of the {@code wgmma} kernels that the conformance suite does not take. */
class HopperKernelsTest {
    private static final CudaDevice CARD = Cards.shrunk(Cards.H100, 1);
    private static final Simulation SIMULATION = Simulation.preferringWgmma(CARD);

    @ParameterizedTest
    @ValueSource(ints = {16, 72, 136})
    void everyTilingIsRight(int size) {
        Recipe recipe = Recipe.of(FLOAT16, 270, 290, size).valueSize(16).with(MASK, WINDOW, SINKS);
        Problem problem = Call.of(recipe.inputs(), recipe.options(), Set.of()).problem();
        List<Tiling> tilings = new HopperFamily(false).candidates(Job.of(problem, CARD));
        assertThat(tilings).hasSizeGreaterThan(1);
        tilings.forEach(tiling -> assertRight(recipe.inputs(), recipe.options().withTiling(tiling)));
    }

    @ParameterizedTest
    @ValueSource(ints = {8, 32, 192})
    void pagesAreReadUpToEachSequencesEnd(int pageSize) {
        Recipe recipe = Recipe.of(BFLOAT16, 70, 300, 72)
                .heads(2, 1, 1)
                .pagesOf(pageSize)
                .with(CAUSAL);
        assertRight(recipe.inputs(), recipe.options());
    }

    @Test
    void theLargestHeadSizeWorksWithAndWithoutOptions() {
        Recipe recipe = Recipe.of(BFLOAT16, 130, 70, 256).with(BACKWARD, CAUSAL);
        for (Recipe each : List.of(recipe, recipe.with(SOFTCAP, BIAS, MASK, DROPOUT, SINKS))) {
            assertRight(each.inputs(), each.options());
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {16, 72})
    void aTiledBiasIsRightWithEveryTiling(int size) {
        Recipe recipe = Recipe.of(FLOAT16, 270, 150, size).heads(2, 2, 1).with(BACKWARD, CAUSAL, KV_LENGTHS);
        Inputs inputs = recipe.inputs().withBias(bias(BFLOAT16, 2, 1, 270, 150));
        Job job = Job.of(Call.of(inputs, recipe.options(), Set.of()).problem(), CARD);
        assertThat(job.variant().has(Feature.TILED_BIAS)).isTrue();
        assertRight(inputs, recipe.options());
        new HopperFamily(false)
                .candidates(job)
                .forEach(tiling -> assertRight(inputs, recipe.options().withTiling(tiling), Set.of()));
    }

    /** A tiling from the tuning file is no request of the problem's. */
    @Test
    void aPlannedTilingWithNoRoomForTheBiasRunsAsIfRequested() {
        Inputs inputs = Recipe.of(FLOAT16, 270, 150, 72).inputs().withBias(bias(BFLOAT16, 1, 1, 270, 150));
        Problem problem = Call.of(inputs, Options.defaults(), Set.of()).problem();
        Problem asked = problem.withRequested(Tiling.AUTO.withBlocks(128, 128));
        var backend = TensorCoreBackend.describing(CARD);
        Tiling wide = backend.tiling(asked, CARD);
        assertThat(backend.source(problem, CARD, wide))
                .isEqualTo(backend.source(asked, CARD, wide))
                .contains("wgmma.mma_async.sync.aligned.m64n128k16");
        assertThat(Job.of(problem, CARD, wide)
                        .within(problem, Alignment.ofBuffers(problem))
                        .variant())
                .isEqualTo(Job.of(asked, CARD).variant());
    }

    @Test
    void aTiledBiasMayHoldAnythingPastASequencesEnd() {
        Tensor offsets = Tensor.of(new int[] {0, 70, 200}, 3);
        Inputs one =
                Recipe.of(FLOAT16, 200, 200, 8).heads(1, 2, 1).with(BACKWARD).inputs();
        Tensor bias = bias(FLOAT16, 2, 2, 130, 130);
        Copier.fill(bias.select(0, 0).slice(1, 70, 130), Float.NaN);
        Copier.fill(bias.select(0, 0).slice(2, 70, 130), Float.POSITIVE_INFINITY);
        assertRight(
                packed(one).withOffsets(offsets, offsets).withBias(bias),
                Options.defaults().withDropout(0.25, 3),
                Set.of(Gradient.Q, Gradient.K, Gradient.V));
    }

    @Test
    void eachGradientCanBeHadAlone() {
        Inputs inputs = Recipe.of(FLOAT16, 70, 90, 24)
                .heads(1, 2, 1)
                .with(BACKWARD, BIAS, SINKS)
                .inputs();
        for (Gradient gradient : Gradient.values()) {
            assertRight(inputs, Options.causal().withDropout(0.25, 3), Set.of(gradient));
        }
    }

    /** Atomics need a capacity of 2,048 queries and keys, but short sequences may lie within it. */
    @ParameterizedTest
    @ValueSource(ints = {64, 128})
    void atomicsGiveTheSameGradients(int size) {
        Options options = Options.causal().withRepeatable(false).withEngine(Engine.TENSOR_CORE);
        Inputs capacity = Recipe.of(FLOAT16, 2048, 2048, size).heads(1, 2, 1).inputs();
        Inputs inputs = Recipe.of(FLOAT16, 150, 270, size)
                .heads(1, 2, 1)
                .with(BACKWARD, KV_LENGTHS)
                .inputs();
        Set<Gradient> wanted = Call.allGradients(inputs, options);
        Route route = SIMULATION.route(capacity.withKvLengths(Tensor.of(new int[] {2048}, 1)), options, wanted);
        assertThat(Summation.of(Job.of(route.problem(), CARD), wanted).atomic()).isTrue();
        Call call = Call.of(inputs, options, wanted);
        Map<Slot, Tensor> outputs = call.targets(call.newResult(), call.newGradients(wanted));
        try (ResidentCall resident = route.open()) {
            resident.run(call.problem(), outputs);
        }
        outputs.forEach((slot, tensor) -> Margins.fill(call.problem(), slot, tensor));
        assertPassed(Verdict.of(Engine.TENSOR_CORE, new Judge(call.problem()).judge(outputs)));
    }

    /** Each tile raises the maximum: by less than the softmax's headroom, by more, past infinity, and from a huge value. */
    @ParameterizedTest
    @ValueSource(floats = {0.02f, 0.2f, 2, 400})
    void scoresMayRiseFromTileToTile(float step) {
        Inputs inputs = Recipe.of(BFLOAT16, 65, 400, 16).inputs();
        Copier.fill(inputs.q(), 1);
        for (int key = 0; key < 400; key++) {
            Copier.fill(inputs.k().select(2, key), key * step / 4);
        }
        for (int rows : new int[] {128, 256}) {
            Options options = Options.defaults().withTiling(Tiling.AUTO.withBlocks(rows, 0));
            assertRight(inputs, options);
            assertRight(inputs, options.withScore((s, _, _, _, j) -> j < 200 ? s : s - 200 * step));
        }
    }

    @Test
    void jobsInWhichNothingIsVisibleGiveZeros() {
        Recipe recipe = Recipe.of(FLOAT16, 300, 300, 16).heads(3, 1, 1).with(BACKWARD, PACKED);
        assertRight(recipe.inputs().withMask(Mask.of((query, key) -> query >= 256 && key >= 256)), recipe.options());
    }

    @Test
    void shortSequencesMayLieBesideALongOne() {
        Tensor queries = Tensor.of(new int[] {0, 3, 3, 130, 700, 701, 768, 770, 900}, 9);
        Tensor keys = Tensor.of(new int[] {0, 128, 140, 141, 660, 660, 700, 830, 840}, 9);
        Inputs one =
                Recipe.of(BFLOAT16, 910, 840, 8).heads(1, 2, 1).with(BACKWARD).inputs();
        assertRight(
                packed(one).withOffsets(queries, keys), Options.causal().withTiling(Tiling.AUTO.withBlocks(128, 0)));
    }

    @Test
    void theKernelsOfAllSizesAndOptionsFitSharedMemory() {
        Set<Gradient> wanted = Set.of(Gradient.Q, Gradient.K, Gradient.V);
        for (int headSize = 64; headSize <= 256; headSize += 64) {
            for (int valueSize = 64; valueSize <= 256; valueSize += 64) {
                Inputs inputs =
                        Recipe.of(FLOAT16, 65, 1, headSize).valueSize(valueSize).inputs();
                for (Options options :
                        List.of(Options.defaults(), Options.defaults().withDropout(0.5, 1))) {
                    Job job = Job.of(Call.of(inputs, options, wanted).problem(), CARD);
                    List<HopperRecipe> recipes = new ArrayList<>(HopperShapes.keyGradients(job, false));
                    recipes.addAll(HopperShapes.backward(
                            job, recipes.getFirst().traffic().shape(), wanted, Summation.of(job, wanted)));
                    HopperShapes.forward(job).forEach(shape -> recipes.add(new HopperForward(job.variant(), shape)));
                    assertThat(recipes).allMatch(recipe -> recipe.sharedBytes() <= CARD.sharedBytes());
                }
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"1,512,0,more than 64 queries", "100,9000,0,does not split", "100,512,24,they have 24"})
    void thePlanSaysWhyTheyArePassedOver(int queries, int keys, int pageSize, String reason) {
        Recipe recipe = Recipe.of(FLOAT16, queries, keys, 16);
        Inputs inputs = (pageSize > 0 ? recipe.pagesOf(pageSize) : recipe).inputs();
        assertThat(Simulation.of(Cards.H100)
                        .route(inputs, Options.defaults(), Set.of())
                        .kernel())
                .startsWith("mma.sync")
                .contains("not wgmma", reason);
    }

    /** Returns the tensors of one sequence as packed ones. */
    private static Inputs packed(Inputs one) {
        UnaryOperator<Tensor> packed = tensor -> tensor.select(0, 0).transpose(0, 1);
        return Inputs.of(packed.apply(one.q()), packed.apply(one.k()), packed.apply(one.v()))
                .withDout(packed.apply(one.dout().orElseThrow()));
    }

    private static Tensor bias(DataType type, int batch, int heads, int queries, int keys) {
        return Recipe.of(type, queries, 1, keys).heads(batch, heads, 1).inputs().q();
    }

    private static void assertRight(Inputs inputs, Options options) {
        assertRight(inputs, options, inputs.dout().isPresent() ? Call.allGradients(inputs, options) : Set.of());
    }

    private static void assertRight(Inputs inputs, Options options, Set<Gradient> wanted) {
        assertThat(SIMULATION.route(inputs, options, wanted).kernel()).startsWith("wgmma");
        assertPassed(new Verifier(SIMULATION.planner()).verify(inputs, options.withEngine(Engine.TENSOR_CORE), wanted));
    }

    private static void assertPassed(Verdict verdict) {
        assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
    }
}
