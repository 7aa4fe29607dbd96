package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.FLOAT16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.attention4j.AttentionException;
import dev.attention4j.BoundCalls;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.KvCache;
import dev.attention4j.KvCacheBuilder;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.internal.card.Card;
import dev.attention4j.internal.card.KernelCache;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.cuda.sim.SimulatedCuda;
import dev.attention4j.internal.engine.QueueStore;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.plan.ResidentCall;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.support.Fill;
import dev.attention4j.kernels.support.Summarize;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What the engine takes of a card, and that it gives it back. */
class ResourcesTest {
    private static final int MEMORY = 16 << 20;

    private final SimulatedCuda cuda = new SimulatedCuda(
                    new CudaDevice(0, "small", 80, 4, Cards.A100.sharedBytes(), 1 << 20, MEMORY, 12_000))
            .withoutKernels();
    private final Simulation simulation = Simulation.of(cuda);
    private final Card card = simulation.backend().place(cuda.devices().getFirst());

    @Test
    void tenThousandCallsKeepOnlyWhatTheFirstTook() {
        Inputs inputs = Recipe.of(FLOAT16, 3, 5, 8).inputs();
        Call call = Call.of(inputs, Options.defaults(), Set.of());
        var targets = call.targets(call.newResult());
        Route route = simulation.route(inputs, Options.defaults(), Set.of());
        route.run(targets);
        List<Long> first = List.of(cuda.usedBytes(), cuda.pinnedBytes(), cuda.loads(), (long) cuda.openStreams());
        for (int cycle = 0; cycle < 10_000; cycle++) {
            route.run(targets);
        }
        assertThat(List.of(cuda.usedBytes(), cuda.pinnedBytes(), cuda.loads(), (long) cuda.openStreams()))
                .isEqualTo(first);
    }

    static List<Recipe> sessions() {
        return List.of(
                Recipe.of(FLOAT16, 70, 90, 59).heads(2, 8, 2).with(Trait.BACKWARD, Trait.MASK, Trait.BIAS),
                Recipe.of(FLOAT16, 1, 900, 64).heads(4, 4, 2).pagesOf(16));
    }

    @ParameterizedTest
    @MethodSource("sessions")
    void aSessionTakesExactlyItsFootprint(Recipe recipe) {
        Inputs inputs = recipe.inputs();
        Set<Gradient> wanted = recipe.has(Trait.BACKWARD) ? Call.allGradients(inputs, recipe.options()) : Set.of();
        Route route = simulation.route(inputs, Options.defaults().withRepeatable(false), wanted);
        long free = card.freeBytes();
        try (ResidentCall _ = route.open()) {
            // No allocation is smaller than the widest access.
            assertThat(free - card.freeBytes()).isBetween(route.memoryBytes(), route.memoryBytes() + Alignment.WIDEST);
        }
    }

    @Test
    void aCacheHasLoadedTheKernelsForStepsOfAnyLength() {
        KvCacheBuilder builder =
                KvCache.builder(FLOAT16, 8, 2, 64).paged(40, 16, 600).largestStep(1, 90);
        try (KvCache cache = BoundCalls.build(simulation.planner(), builder)) {
            long loaded = cache.counters().compilations();
            KvCache.Sequence sequence = cache.newSequence();
            Tensor six = Tensor.allocate(FLOAT16, 6, 2, 64);
            for (long queries = 1; queries <= 90; queries++) {
                cache.append(sequence, six, six);
                cache.attend(sequence, Tensor.allocate(FLOAT16, queries, 8, 64));
            }
            assertThat(cache.counters().compilations()).isEqualTo(loaded);
        }
    }

    @Test
    void steadyStepsFromTheHostLaunchOnlyGraphs() {
        try (KvCache cache = BoundCalls.build(
                simulation.planner(), KvCache.builder(FLOAT16, 8, 1, 64).contiguous(1, 900))) {
            KvCache.Sequence sequence = cache.newSequence();
            Tensor prompt = Tensor.allocate(FLOAT16, 800, 1, 64);
            cache.append(sequence, prompt, prompt);
            long before = 0;
            for (int step = 0; step < 20; step++) {
                before = step == 10 ? cuda.launches() : before;
                cache.append(sequence, prompt.slice(0, 0, 1), prompt.slice(0, 0, 1));
                cache.attend(sequence, Tensor.allocate(FLOAT16, 1, 8, 64));
            }

            assertThat(cuda.launches()).isEqualTo(before);
        }
    }

    @Test
    void runningOutOfMemoryMidwayLeavesTheEngineUsable() {
        Route route = simulation.route(Recipe.of(FLOAT16, 100, 100, 64).inputs(), Options.defaults(), Set.of());
        long taken = MEMORY - route.memoryBytes() / 2;
        long other = cuda.allocate(taken);
        assertThatThrownBy(route::open).isInstanceOf(AttentionException.class).hasMessageContaining("cannot allocate");
        assertThat(card.freeBytes()).isEqualTo(MEMORY - taken);
        assertThat(cuda.openStreams()).as("the card's own").isOne();

        cuda.free(other);
        try (ResidentCall resident = route.open()) {
            assertThat(resident.counters().allocations()).isPositive();
        }
    }

    @Test
    void theCacheDropsTheOldestIdleKernelAndNoneInUse() {
        var cache = new KernelCache(cuda, 1);
        var held = cache.acquire(new Summarize(false));
        for (int bytes : new int[] {2, 4, 4}) {
            cache.acquire(new Fill(bytes));
            cache.release(new Fill(bytes));
        }
        assertThat(cuda.loads()).isEqualTo(3);
        assertThat(cuda.loadedKernels()).isEqualTo(2);
        assertThat(cache.acquire(new Summarize(false))).isSameAs(held);
    }

    @Test
    void aBuffersRowsArePaddedWithZeros() {
        Card running = Simulation.of(Cards.shrunk(Cards.A100, 4)).card();
        Problem problem = Call.of(Recipe.of(FLOAT16, 5, 5, 7).inputs(), Options.defaults(), Set.of())
                .problem();
        try (var store = new QueueStore(running.sideQueue(), TensorCoreSession.PADDING)) {
            Tensor q = store.upload(problem, Set.of(Slot.Q)).tensor(Slot.Q);
            Tensor padded = Tensors.allocation(q).orElseThrow().tensor(FLOAT16, 1, 1, 5, 8);
            assertThat(padded.slice(3, 0, 7).toFloatArray())
                    .isEqualTo(problem.tensor(Slot.Q).toFloatArray());
            assertThat(padded.select(3, 7).toFloatArray()).isEqualTo(new float[5]);
        }
    }
}
