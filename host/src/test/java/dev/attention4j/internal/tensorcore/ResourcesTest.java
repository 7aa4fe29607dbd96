package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.attention4j.AttentionException;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.cuda.sim.SimulatedCuda;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Storage;
import dev.attention4j.kernels.support.Fill;
import dev.attention4j.kernels.support.Summarize;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** What the engine takes of a card, and that it gives it back. */
class ResourcesTest {
    private static final int MEMORY = 16 << 20;

    private final SimulatedCuda cuda = new SimulatedCuda(
                    new CudaDevice(0, "small", 80, 4, Cards.A100.sharedBytes(), 1 << 20, MEMORY, 12_000))
            .withoutKernels();
    private final Simulation simulation = Simulation.of(cuda);

    @Test
    void tenThousandCallsLeaveNothingButTheirKernel() {
        Inputs inputs = Recipe.of(FLOAT16, 3, 5, 8).inputs();
        Call call = Call.of(inputs, Options.defaults(), Set.of());
        var targets = call.targets(call.newResult());
        Route route = simulation.route(inputs, Options.defaults(), Set.of());
        for (int cycle = 0; cycle < 10_000; cycle++) {
            route.run(targets);
        }
        assertThat(cuda.usedBytes()).isZero();
        assertThat(cuda.openStreams()).isZero();
        assertThat(cuda.loads()).isEqualTo(1);
    }

    @Test
    void aSessionTakesExactlyItsFootprint() {
        Recipe training = Recipe.of(FLOAT16, 70, 90, 59).heads(2, 8, 2).with(Trait.BACKWARD, Trait.MASK, Trait.BIAS);
        Recipe decoding = Recipe.of(FLOAT16, 1, 900, 64).heads(4, 4, 2).pagesOf(16);
        for (Recipe recipe : Set.of(training, decoding)) {
            Inputs inputs = recipe.inputs();
            Set<Gradient> wanted = recipe.has(Trait.BACKWARD) ? Call.allGradients(inputs) : Set.of();
            Route route = simulation.route(inputs, Options.defaults().withRepeatable(false), wanted);
            try (Session _ = route.open()) {
                // No allocation is smaller than the widest access.
                assertThat(cuda.usedBytes()).isBetween(route.memoryBytes(), route.memoryBytes() + Alignment.WIDEST);
            }
        }
    }

    @Test
    void aCacheHasLoadedTheKernelsForStepsOfAnyLength() {
        Problem paged = Call.of(
                        Recipe.of(FLOAT16, 90, 600, 64)
                                .heads(1, 8, 2)
                                .pagesOf(16)
                                .inputs(),
                        Options.causal(),
                        Set.of())
                .problem();
        var capacity = new Problem(
                paged.inputs(),
                Storage.PACKED_PAGED,
                paged.sequences(),
                paged.rule(),
                paged.settings(),
                paged.dropout());
        try (Session session =
                simulation.planner().route(capacity, Options.causal()).open()) {
            long loaded = session.counters().compilations();
            for (long queries = 1; queries <= 90; queries++) {
                long keys = 6 * queries;
                session.upload(
                        capacity.withSequences(List.of(new Sequence(0, queries, 0, keys, keys - queries))), Set.of());
            }
            assertThat(session.counters().compilations()).isEqualTo(loaded);
        }
    }

    @Test
    void runningOutOfMemoryMidwayLeavesTheEngineUsable() {
        Route route = simulation.route(Recipe.of(FLOAT16, 100, 100, 64).inputs(), Options.defaults(), Set.of());
        long taken = MEMORY - route.memoryBytes() / 2;
        long other = cuda.allocate(taken);
        assertThatThrownBy(route::open).isInstanceOf(AttentionException.class).hasMessageContaining("cannot allocate");
        assertThat(cuda.usedBytes()).isEqualTo(taken);
        assertThat(cuda.openStreams()).isZero();

        cuda.free(other);
        try (Session session = route.open()) {
            assertThat(session.counters().allocations()).isPositive();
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
    void aLargeTensorCrossesInPiecesAndItsRowsArePaddedWithZeros() {
        float[] values = new float[3 * 100_000 * 7];
        for (int n = 0; n < values.length; n++) {
            values[n] = n % 2039;
        }
        Tensor source = Tensor.of(values, 1, 3, 100_000, 7).copyAs(FLOAT16);
        try (var resources = new Resources(new KernelCache(cuda, 0))) {
            Buffer buffer = new Buffer.Size(source, 8).allocate(resources);
            buffer.upload(source);
            Tensor padded = Tensor.allocate(FLOAT32, 1, 3, 100_000, 8);
            buffer.download(Tensor.placeholder(FLOAT16, padded.shape()), padded);

            assertThat(padded.slice(3, 0, 7).toFloatArray()).isEqualTo(values);
            assertThat(padded.select(3, 7).toFloatArray()).isEqualTo(new float[3 * 100_000]);
        }
    }
}
