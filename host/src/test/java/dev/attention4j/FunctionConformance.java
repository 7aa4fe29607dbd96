package dev.attention4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.function.RandomFunctions;
import dev.attention4j.internal.function.ReadVisible;
import dev.attention4j.internal.problem.Call;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** Holds an engine to the caller's own score and mask lambdas, which the reference calls. */
public abstract class FunctionConformance extends CacheConformance {
    private static final List<Trait[]> SURROUNDINGS = List.of(
            new Trait[] {Trait.BACKWARD},
            new Trait[] {Trait.BACKWARD, Trait.CAUSAL, Trait.SOFTCAP, Trait.BIAS, Trait.ALIBI},
            new Trait[] {Trait.PAGED},
            new Trait[] {Trait.BACKWARD, Trait.PACKED, Trait.DROPOUT},
            new Trait[] {Trait.BACKWARD, Trait.KV_LENGTHS, Trait.LAMBDA_MASK, Trait.SINKS});

    @TestFactory
    Stream<DynamicTest> agreesWithDrawnLambdas() {
        int draws = Math.min(
                Integer.getInteger("attention4j.draws", isSlow() ? 5 : 40), RandomFunctions.TAME_SCORES.size());
        return IntStream.range(0, draws).mapToObj(n -> {
            var score = RandomFunctions.TAME_SCORES.get(n);
            var visible = RandomFunctions.TAME_MASKS.get(n);
            Recipe recipe = recipe(n % 4 == 2 ? 2 : 21, isSlow() ? 70 : 150)
                    .heads(2, 2, 1 + n % 2)
                    .with(SURROUNDINGS.get(n % SURROUNDINGS.size()));
            Options options =
                    recipe.options().withScore(RandomFunctions.trained(score)).withVisible(visible.lambda());
            return dynamicTest(
                    recipe + ": " + score + " where " + visible,
                    () -> assertAllRight(recipe.inputs(), n % 3 == 0 ? ReadVisible.inKernel(options) : options));
        });
    }

    @Test
    void anIndexOutsideItsTableIsNaNButNotAtAHiddenKey() {
        float[] rel = {1, 2, 3, 4, 5};
        Inputs inputs = recipe(9, 9).inputs();

        Result result = forward(inputs, Options.causal().withScore((s, _, _, p, j) -> s + rel[p - j]));

        for (int row = 0; row < 9; row++) {
            assertThat(Float.isNaN(result.out().get(0, 0, row, 0)))
                    .as("row %d", row)
                    .isEqualTo(row >= rel.length);
        }
    }

    @Test
    void aPreparedCallReadsNewNumbersAndTablesAndCompilesNothing() {
        float[] rel = {1, -2, 3};
        int[] reach = {5};
        Inputs inputs = recipe(9, 20).with(Trait.BACKWARD).inputs();
        Options options = Options.causal()
                .withScore((s, _, _, p, j) -> s + rel[(p - j) % 3], rel)
                .withVisible((_, _, p, j) -> p - j < reach[0]);
        try (PreparedAttention call = prepare(inputs, options, Set.of(Gradient.Q, Gradient.TABLES))) {
            List<Long> compilations = new ArrayList<>();
            for (int round = 0; round < 2; round++) {
                rel[1] += 2;
                reach[0] += 4;
                call.upload(inputs);
                call.forward();
                call.backward();

                assertRight(inputs, options, call.download(), call.downloadGradients());
                compilations.add(call.counters().compilations());
            }
            assertThat(compilations.getLast()).isEqualTo(compilations.getFirst());
        }
    }

    @Test
    void theGradientOfNoTablesIsEmpty() {
        Inputs inputs = recipe(9, 9).with(Trait.BACKWARD).inputs();
        Set<Gradient> tables = Set.of(Gradient.TABLES);
        Gradients once = new Calls(planner()).backward(inputs, where(Options.causal()), tables);
        try (PreparedAttention call = prepare(inputs, Options.causal(), tables)) {
            call.upload(inputs);
            call.forward();
            call.backward();

            assertThat(List.of(once, call.downloadGradients()))
                    .allMatch(all -> all.get(Gradient.TABLES).elements() == 0);
        }
    }

    private void assertAllRight(Inputs inputs, Options options) {
        Set<Gradient> wanted = inputs.dout().isPresent() ? Call.allGradients(inputs, options) : Set.of();
        assertPassed(new Verifier(planner()).verify(inputs, where(options), wanted));
    }
}
