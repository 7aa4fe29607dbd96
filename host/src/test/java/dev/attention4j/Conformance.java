package dev.attention4j;

import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.BSHD;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.KEY_BIAS;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.PACKED;
import static dev.attention4j.internal.check.Trait.SINKS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Sampler;
import dev.attention4j.internal.check.Sweep;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.plan.Chunk;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Outputs;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What every engine must do. A subclass names the engine; the superclasses add drawn cases, prepared calls and caches. */
public abstract class Conformance extends DrawnConformance {
    /** The most work that a slow engine takes on in a case that gets no shorter. */
    private static final long PATIENCE = 20_000_000;

    /** A slow engine runs the larger cases with shorter sequences, and reports one that stays too large as skipped. */
    @TestFactory
    Stream<DynamicTest> passesTheSweep() {
        return Sweep.cases().stream().map(full -> {
            long limit = workLimit() / cost(full);
            Recipe recipe = full.work() <= limit ? full : full.shortenedTo(limit / 4);
            return dynamicTest(recipe.equals(full) ? full.name() : full + ", shortened to " + recipe, () -> {
                assumeTrue(covers(recipe), "other kernels run it");
                assumeTrue(
                        !takes(recipe) || recipe.work() <= Math.max(workLimit(), PATIENCE),
                        "it has too many heads for a simulator");
                assertAsExpected(recipe, new Verifier(planner()).verify(recipe, this::where));
            });
        });
    }

    /** Tokens past the last offset keep q, k and v from being empty, while the bias and the mask are. */
    @ParameterizedTest
    @CsvSource({"0,60", "20,0", "0,0"})
    void takesPackedSequencesThatAreAllEmpty(int queries, int keys) {
        Recipe recipe = recipe(queries, keys).heads(2, 2, 1).with(BACKWARD, PACKED, BIAS, MASK, SINKS);
        assertPasses(recipe.inputs(), recipe.options());
    }

    @Test
    void aHiddenKeysScoreIsReplacedEvenIfItIsNan() {
        Inputs inputs = recipe(9, 20).inputs();
        inputs.k().set(Float.NaN, 0, 0, 4, 1);
        assertPasses(inputs.withMask(Mask.of((_, key) -> key != 4)), Options.defaults());
    }

    /** The long side has four regions of a summary: a partial one, a hidden one, one that a head sees, and a full one. */
    @ParameterizedTest
    @CsvSource({"3,12300", "12300,3"})
    void skipsTheHiddenRegionsOfAMask(int queries, int keys) {
        Inputs inputs = Recipe.of(type(), queries, keys, 2)
                .heads(1, 2, 1)
                .with(BACKWARD)
                .inputs();
        Mask mask = (_, head, query, key) -> {
            int far = Math.max(query, key);
            return (far % 4000 < 9 && far < 4096) ? (query + key) % 3 > 0 : far >= 12288 - 5 * head;
        };
        assertPasses(inputs.withMask(mask), Options.defaults());
    }

    @Test
    void asksAMaskOnlyAboutPairsWithinTheLengthsAndTheWindow() {
        int[] offsets = {0, 3, 73, 78};
        Tensor packed = Tensor.of(offsets, offsets.length);
        Inputs dense = recipe(78, 78).with(BSHD, BACKWARD).inputs();
        Inputs inputs = Inputs.of(
                        dense.q().select(0, 0),
                        dense.k().select(0, 0),
                        dense.v().select(0, 0))
                .withOffsets(packed, packed)
                .withDout(dense.dout().orElseThrow().select(0, 0));
        Mask mask = (batch, _, query, key) -> {
            assertThat(query).isLessThan(offsets[batch + 1] - offsets[batch]);
            assertThat(key).isBetween(Math.max(0, query - 9), query);
            return (query + key) % 3 > 0;
        };
        assertPasses(inputs.withMask(mask), Options.causal().withWindow(9, 0));
    }

    @Test
    void equalScoresOfAnySizeAverageTheValues() {
        for (float element : new float[] {200, -200}) {
            Inputs inputs = recipe(9, 70).inputs();
            Copier.fill(inputs.q(), 100);
            Copier.fill(inputs.k(), element);
            assertPasses(inputs, Options.defaults());
        }
    }

    @Test
    void sumsMayPassTheRangeOfTheType() {
        Inputs inputs = Recipe.of(DataType.FLOAT16, 9, 70, HEAD_SIZE).inputs();
        Copier.fill(inputs.q(), 0);
        Copier.fill(inputs.v(), 60_000);
        assertPasses(inputs, Options.defaults());
    }

    @Test
    void computesEachGradientAlone() {
        Inputs inputs =
                recipe(20, 30).heads(2, 2, 1).with(BACKWARD, KEY_BIAS, SINKS).inputs();
        for (Gradient gradient : Gradient.values()) {
            assertPassed(new Verifier(planner()).verify(inputs, where(Options.causal()), Set.of(gradient)));
        }
    }

    @Test
    void repeatsGiveEqualBits() {
        int length = isSlow() ? 20 : 200;
        Recipe recipe = recipe(length, length + 9).heads(2, 2, 1).with(BACKWARD, CAUSAL, KEY_BIAS, SINKS, DROPOUT);
        Inputs inputs = recipe.inputs();
        try (PreparedAttention call = prepare(inputs, recipe.options(), Set.of(Gradient.values()))) {
            call.upload(inputs);
            List<float[]> first = bothPasses(call);
            for (int repeat = 0; repeat < (isSlow() ? 2 : 50); repeat++) {
                assertThat(bothPasses(call)).containsExactlyElementsOf(first);
            }
        }
    }

    @Test
    void eightThreadsGetTheBitsOfOne() throws Exception {
        Inputs inputs =
                recipe(isSlow() ? 9 : 150, isSlow() ? 20 : 170).heads(1, 2, 1).inputs();
        Callable<float[]> call = () -> forward(inputs, Options.causal()).out().toFloatArray();
        float[] alone = call.call();
        try (var threads = Executors.newFixedThreadPool(8)) {
            for (Future<float[]> out :
                    threads.invokeAll(Stream.generate(() -> call).limit(8).toList())) {
                assertThat(out.get()).isEqualTo(alone);
            }
        }
    }

    @Test
    void aMemoryLimitChangesNoResult() {
        Recipe recipe =
                recipe(isSlow() ? 9 : 200, 30).heads(2, 4, 2).with(BACKWARD, CAUSAL, BIAS, MASK, SINKS, DROPOUT);
        Inputs inputs = recipe.inputs();
        Options options = recipe.options();
        Plan whole = route(inputs, options, Set.of(Gradient.values()));
        for (long limit = whole.memoryBytes() / 3; ; limit += limit / 4 + 1) {
            Verdict verdict =
                    new Verifier(planner()).verify(inputs, where(options).withMemoryLimit(limit + 1));
            if (verdict.status() != Verdict.Status.REFUSED) {
                assertPassed(verdict);
                return;
            }
            assertThat(verdict.message()).contains("bytes, but " + (limit + 1) + " are free");
        }
    }

    /** A narrow window makes 2^33 scores cheap. A slow engine runs the last of them alone, as a chunk of the whole. */
    @Test
    void dropoutKeepsItsPatternPastFourBillionScores() {
        int length = 1 << 16;
        Inputs inputs = Recipe.of(type(), length, length, 8).heads(1, 2, 2).inputs();
        Options options = where(Options.defaults().withWindow(8, 0).withDropout(0.5, 7));
        Call call = Call.of(inputs, options, Set.of());
        Chunk all = Chunk.all(call.problem());
        Chunk part = isSlow() ? all.withHeads(new Range(1, 2)).withQueries(new Range(length - 64, length)) : all;
        Map<Slot, Tensor> outputs = Outputs.map(call.targets(call.newResult()), part::view);

        planner().route(part.problem(), options).run(outputs);

        assertPassed(Verdict.of(engine(), Sampler.check(part.problem(), outputs)));
    }

    private static List<float[]> bothPasses(PreparedAttention call) {
        call.forward();
        call.backward();
        Gradients gradients = call.downloadGradients();
        return Stream.concat(
                        Stream.of(call.download().out()),
                        gradients.present().stream().map(gradients::get))
                .map(Tensor::toFloatArray)
                .toList();
    }
}
