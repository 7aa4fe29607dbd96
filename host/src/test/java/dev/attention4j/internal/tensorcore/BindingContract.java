package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.internal.check.Trait.ALIBI;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.KV_LENGTHS;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.PACKED;
import static dev.attention4j.internal.check.Trait.SHARED_MEAN;
import static dev.attention4j.internal.check.Trait.SINKS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Judge;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.cuda.Context;
import dev.attention4j.internal.cuda.Cuda;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.plan.Bound;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.tensorcore.Placement.Layout;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Calls on a caller's own device memory, on whichever card a subclass gives. */
abstract class BindingContract {
    private static final Layout PLAIN = new Layout(0, 1);

    abstract Cuda cuda();

    @ParameterizedTest
    @CsvSource({"0,1", "4,1", "2,1", "1,1", "0,3", "0,-1"})
    void takesAnyAlignmentAndStrides(int skew, int step) {
        Recipe recipe = Recipe.of(BFLOAT16, 40, 80, 24).heads(1, 2, 1).with(BACKWARD, BIAS, MASK, ALIBI, SINKS);
        try (var call = new BoundCall(describe(recipe, recipe.options()), new Layout(skew, step))) {
            call.enqueue(0);
            call.assertRight();
        }
    }

    @ParameterizedTest
    @CsvSource({"2,1", "1,1", "0,-2"})
    void takesAnyAlignmentAndStridesInFloat32(int skew, int step) {
        Recipe recipe = Recipe.of(DataType.FLOAT32, 20, 40, 6).with(BACKWARD);
        try (var call = new BoundCall(describe(recipe, recipe.options()), new Layout(skew, step))) {
            call.enqueue(0);
            call.assertRight();
        }
    }

    @ParameterizedTest
    @CsvSource({"8,1", "2,1", "1,1", "0,-3"})
    void takesAnyAlignmentAndStridesIn8Bits(int skew, int step) {
        Recipe recipe = Recipe.of(BFLOAT16, 20, 40, 24).with(Trait.FP8, Trait.TOKEN_SCALES);
        try (var call = new BoundCall(describe(recipe, recipe.options()), new Layout(skew, step))) {
            call.enqueue(0);
            call.assertRight();
        }
    }

    @Test
    void repacksLongSequencesOfAnOddHeadSize() {
        Recipe recipe = Recipe.of(BFLOAT16, 260, 270, 9).with(BACKWARD, CAUSAL);
        try (var call = new BoundCall(describe(recipe, recipe.options()), PLAIN)) {
            Map<Slot, Tensor> q = Map.of(Slot.Q, call.placements.get(Slot.Q).onDevice());
            assertThat(new Repacking(Job.of(call.problem, cuda().devices().getFirst()), q).sizes())
                    .isNotEmpty();
            call.enqueue(0);
            call.assertRight();
        }
    }

    @Test
    void gradientsAreExactWhereValuesShareAMean() {
        Recipe recipe = Recipe.of(BFLOAT16, 70, 80, 64).with(BACKWARD, SHARED_MEAN);
        try (var call = new BoundCall(describe(recipe, recipe.options()), PLAIN)) {
            call.enqueue(0);
            call.assertRight();
        }
    }

    @Test
    void writesTheRowsThatBelongToNoSequence() {
        Recipe packed = Recipe.of(FLOAT16, 20, 30, 16).heads(3, 1, 1).with(BACKWARD, PACKED);
        Problem whole = describe(packed, packed.options());
        Recipe padded = Recipe.of(FLOAT16, 9, 30, 16).heads(3, 1, 1).with(BACKWARD, KV_LENGTHS);
        for (Problem problem :
                List.of(whole.withSequences(whole.sequences().subList(0, 1)), describe(padded, padded.options()))) {
            try (var call = new BoundCall(problem, PLAIN)) {
                call.enqueue(0);
                call.assertRight();
            }
        }
    }

    @Test
    void aGraphReplaysBothPassesOnNewValues() {
        Recipe recipe = Recipe.of(FLOAT16, 70, 70, 64).with(BACKWARD, CAUSAL, MASK);
        try (var call = new BoundCall(describe(recipe, recipe.options().withRepeatable(false)), PLAIN)) {
            Runnable replay = capture(call.context, call::enqueue);
            replay.run();
            call.problem.tensor(Slot.Q).copyFrom(call.problem.tensor(Slot.K));
            call.placements.get(Slot.Q).write(call.problem.tensor(Slot.Q));
            replay.run();
            call.assertRight();
        }
    }

    @Test
    void aGraphOfPagedDecodeFollowsNewLengths() {
        Recipe recipe =
                Recipe.of(BFLOAT16, 1, 600, 16).heads(1, 4, 1).pagesOf(16).with(CAUSAL);
        try (var call = new BoundCall(describe(recipe, recipe.options()), PLAIN)) {
            Runnable replay = capture(call.context, call::enqueue);
            call.point(call.problem.withSequences(List.of(new Sequence(0, 1, 0, 77, 76))));
            replay.run();
            call.assertRight();
        }
    }

    /** Captures, as a framework would, what an action enqueues on the stream that it is given. A replay waits. */
    private static Runnable capture(Context context, LongConsumer action) {
        long stream = context.createStream();
        long graph = context.capture(stream, () -> action.accept(stream));
        return () -> {
            context.launchGraph(graph, stream);
            context.synchronize(stream);
        };
    }

    private static Problem describe(Recipe recipe, Options options) {
        Inputs inputs = recipe.inputs();
        Set<Gradient> wanted = recipe.has(BACKWARD) ? Call.allGradients(inputs, options) : Set.of();
        return Call.of(inputs, options, wanted).problem();
    }

    /** A problem whose tensors have been put on the card, all but the slopes and the page table. */
    private final class BoundCall implements AutoCloseable {
        final Map<Slot, Placement> placements = new EnumMap<>(Slot.class);
        final Context context;
        final Bound bound;
        Problem problem;

        BoundCall(Problem given, Layout layout) {
            Cuda cuda = cuda();
            var backend = new TensorCoreBackend(() -> cuda);
            var device = (CudaDevice) backend.devices().getFirst();
            context = cuda.foreignContext(device).orElseGet(() -> cuda.primaryContext(device));
            given.inputs().forEach((slot, tensor) -> {
                if (slot != Slot.PAGE_TABLE && slot != Slot.ALIBI_SLOPES) {
                    placements.put(slot, Placement.of(context, tensor, layout));
                    placements.get(slot).write(tensor);
                }
            });
            given.outputs().forEach(slot -> placements.put(slot, Placement.of(context, given.like(slot), layout)));
            bound = new Bound(new Planner(List.of(backend)).route(given, Options.defaults(), Planner.Residence.CALLER));
            point(given);
        }

        void point(Problem next) {
            problem = next;
            Problem onDevice = next;
            Map<Slot, Tensor> outputs = new EnumMap<>(Slot.class);
            for (var entry : placements.entrySet()) {
                if (next.has(entry.getKey())) {
                    onDevice = onDevice.with(entry.getKey(), entry.getValue().onDevice());
                } else {
                    outputs.put(entry.getKey(), entry.getValue().onDevice());
                }
            }
            bound.point(onDevice, outputs);
        }

        void enqueue(long stream) {
            bound.enqueue(Pass.of(problem), stream);
        }

        void assertRight() {
            Map<Slot, Tensor> outputs = new EnumMap<>(Slot.class);
            problem.outputs()
                    .forEach(slot -> outputs.put(slot, placements.get(slot).read()));
            Verdict verdict = Verdict.of(Engine.TENSOR_CORE, new Judge(problem).judge(outputs));
            assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
        }

        @Override
        public void close() {
            bound.close();
            placements.values().forEach(placement -> context.free(placement.address()));
        }
    }
}
