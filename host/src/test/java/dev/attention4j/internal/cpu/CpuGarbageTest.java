package dev.attention4j.internal.cpu;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.KvCache;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What a session keeps from call to call, and what it must not. */
class CpuGarbageTest {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static final Options CPU = Options.causal().withEngine(Engine.CPU);
    private static final int STEPS = 200;

    @ParameterizedTest
    @CsvSource({"1, 1, BFLOAT16", "8, 3, BFLOAT16", "1, 1, FLOAT8_E4M3"})
    void aStepOfDecodingAllocatesNextToNothingAsItsKeysGrow(int threads, int splits, DataType keyType) {
        Inputs inputs =
                Recipe.of(BFLOAT16, 1, 600, 32).heads(1, 8, 2).pagesOf(16).inputs();
        if (keyType != BFLOAT16) {
            Tensor scales = Tensor.allocate(FLOAT32, inputs.k().size(0), 2, 16);
            inputs = inputs.withTensors(
                            inputs.q(), inputs.k().copyAs(keyType), inputs.v().copyAs(keyType))
                    .withScales(scales, scales);
        }
        Call call =
                Call.of(inputs, CPU.withTiling(Tiling.AUTO.withThreads(threads).withSplits(splits)), Set.of());
        Map<Slot, Tensor> targets = call.targets(call.newResult());
        List<Problem> steps = IntStream.range(400, 400 + STEPS)
                .mapToObj(keys -> call.problem().withSequences(List.of(new Sequence(0, 1, 0, keys, keys - 1))))
                .toList();
        var passes = new CpuPasses(Tilings.choose(call.problem()));

        assertSteadyBytesAreBelow(300, step -> passes.forward(steps.get(step), targets));
    }

    @ParameterizedTest
    @EnumSource(names = {"CAUSAL", "SOFTCAP", "ALIBI", "FP8"})
    void aPlainCallOfDecodingAllocatesLittle(Trait trait) {
        Recipe recipe = Recipe.of(FLOAT32, 1, 99, 8).heads(1, 8, 2).with(trait);
        Inputs inputs = recipe.inputs();
        Options options = recipe.options().withEngine(Engine.CPU);
        Result result = Attention.forward(inputs, options);

        assertSteadyBytesAreBelow(2000, _ -> Attention.forward(inputs, options, result));
    }

    @Test
    void layersWithDifferentScoreProgramsShareTheirWorkers() {
        Inputs inputs = Recipe.of(FLOAT32, 1, 9, 8).inputs();
        List<Call> layers = List.of(Call.of(inputs, CPU, Set.of()), Call.of(inputs, CPU.withSoftcap(3), Set.of()));
        Map<Slot, Tensor> targets = layers.getFirst().targets(layers.getFirst().newResult());
        var passes = new CpuPasses(Tilings.choose(layers.getFirst().problem()));

        assertSteadyBytesAreBelow(
                300, step -> passes.forward(layers.get(step % 2).problem(), targets));
    }

    @Test
    void aStepOfACacheAllocatesLittle() {
        Tensor q = Tensor.allocate(FLOAT32, 1, 8, 8);
        Tensor k = Tensor.allocate(FLOAT32, 1, 2, 8);
        Result result = new Result(Tensor.allocate(FLOAT32, q.shape()), Tensor.allocate(FLOAT32, 1, 8));
        try (KvCache cache = KvCache.builder(FLOAT32, 8, 2, 8)
                .options(CPU)
                .paged(STEPS, 16, STEPS)
                .build()) {
            KvCache.Sequence sequence = cache.newSequence();
            List<KvCache.Span> step = List.of(sequence.span(1));

            assertSteadyBytesAreBelow(2000, n -> {
                if (n == 0) {
                    sequence.truncate(0);
                }
                cache.append(step, k, k);
                cache.attend(step, q, result);
            });
        }
    }

    @Test
    void aSessionGivesFreshBitsAfterOtherProblems() {
        Options options = CPU.withTiling(new Tiling(64, 32, 3, 1, 2));
        var passes = new CpuPasses(options.tiling());
        for (Recipe recipe : List.of(
                Recipe.of(FLOAT32, 40, 90, 8).with(Trait.NAN_QUERY, Trait.BIAS),
                Recipe.of(BFLOAT16, 1, 70, 8).heads(2, 2, 1).with(Trait.KEY_BIAS, Trait.ALIBI),
                Recipe.of(FLOAT32, 70, 20, 8).heads(4, 2, 2).with(Trait.SINKS),
                Recipe.of(FLOAT32, 5, 99, 40).with(Trait.LAMBDA_MASK))) {
            Inputs inputs = recipe.inputs();
            Call call = Call.of(inputs, options, Set.of());
            Result result = call.newResult();
            passes.forward(call.problem(), call.targets(result));
            assertThat(result.out().toFloatArray())
                    .as(recipe.name())
                    .isEqualTo(Attention.forward(inputs, options).out().toFloatArray());
        }
    }

    @Test
    void aSessionKeepsNoTensor() {
        var passes = new CpuPasses(new Tiling(64, 32, 3, 1, 2));
        List<WeakReference<Object>> memories = runOnce(passes);
        try {
            System.gc();
            assertThat(memories).hasSize(6).allMatch(memory -> memory.refersTo(null));
        } finally {
            Reference.reachabilityFence(passes);
        }
    }

    private static List<WeakReference<Object>> runOnce(CpuPasses passes) {
        Inputs inputs = Recipe.of(FLOAT32, 40, 90, 8).with(Trait.BIAS).inputs();
        Call call = Call.of(inputs, CPU.withTiling(new Tiling(64, 32, 3, 1, 2)), Set.of());
        Result result = call.newResult();
        passes.forward(call.problem(), call.targets(result));
        return List.of(inputs.q(), inputs.k(), inputs.v(), inputs.bias().orElseThrow(), result.out(), result.lse())
                .stream()
                .map(tensor -> new WeakReference<Object>(tensor.memory()))
                .toList();
    }

    /** Counts the bytes of all threads. Until the JIT has been at work there are more, so it tries for many rounds. */
    private static void assertSteadyBytesAreBelow(long limit, IntConsumer step) {
        long bytes = Long.MAX_VALUE;
        for (int round = 0; round < 5000 && bytes >= limit; round++) {
            long before = THREADS.getTotalThreadAllocatedBytes();
            for (int n = 0; n < STEPS; n++) {
                step.accept(n);
            }
            bytes = (THREADS.getTotalThreadAllocatedBytes() - before) / STEPS;
        }
        assertThat(bytes).isLessThan(limit);
    }
}
