package dev.attention4j.internal.tornado;

import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.SOFTCAP;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.ScoreFunction;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.problem.Call;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The generated code in each kernel, and the operations that TornadoVM would get wrong if they were written plainly. */
@SuppressWarnings("serial") // Functions are never serialised.
class ScoreProgramsTest {
    private static final Planner PLANNER = Cards.planner(Cards.withFewRegisters(Cards.shrunk(1L << 30, 12 * 1024)));
    private static final Options ON_TORNADO = Options.defaults().withEngine(Engine.TORNADO);

    private static final int[] INTS = {0, 1, -1, 7, -7, 8, -8, 31, -1000001, Integer.MAX_VALUE, Integer.MIN_VALUE};
    private static final float[] FLOATS = {
        0, -0f, 0.7f, -0.7f, 2, -2.5f, 3e9f, -3e9f, Float.POSITIVE_INFINITY, Float.NEGATIVE_INFINITY, Float.NaN
    };

    /** Each reads its operands by the head and the query. */
    static Stream<Named<ScoreFunction>> operations() {
        int[] n = INTS;
        float[] x = FLOATS;
        return Stream.of(
                Named.of(
                        "shifts",
                        (_, _, h, p, _) -> digest((n[p] >> n[h])
                                + 3 * (n[p] >>> n[h])
                                + 5 * (n[p] << n[h])
                                + 7 * (n[p] >> 3)
                                + 11 * (n[p] >>> 31)
                                + (n[h] << 31))),
                Named.of(
                        "division",
                        (_, _, h, p, _) -> digest(n[p] / 4
                                + 3 * (n[p] % 8)
                                + 5 * (n[p] / -2)
                                + 7 * (n[p] % 7)
                                + 11 * (n[p] / (n[h] | 2) / 3)
                                + 13 * Math.floorMod(n[p], 32)
                                + 17 * Math.floorDiv(n[p], 16)
                                + (n[p] < 0 ? n[p] + 64 : n[p])
                                + Math.abs(n[h]))),
                Named.of(
                        "comparisons",
                        (_, _, h, p, _) -> (x[p] < x[h] ? 1 : 0)
                                + (x[p] <= x[h] ? 2 : 0)
                                + (x[p] >= x[h] ? 4 : 0)
                                + (x[p] != x[h] ? 8 : 0)
                                + (n[p] <= n[h] ? 16 : 0)),
                Named.of(
                        "casts",
                        (_, _, h, p, _) ->
                                digest((int) x[p] + 3 * (int) Math.max(x[p], x[h]) + 5 * (int) Math.min(x[p], x[h]))),
                Named.of("a product twice", (_, _, h, p, _) -> h * 0.5f * p + h * 0.5f * p));
    }

    /** With one key, lse is the score. */
    @ParameterizedTest
    @MethodSource("operations")
    void operationsMeanWhatTheyDoInJava(ScoreFunction function) {
        int size = INTS.length;
        Inputs inputs = Recipe.of(FLOAT32, size, 1, 1).heads(1, size, 1).inputs();
        Options options = ON_TORNADO.withScore(function).withQueryOffset(0).withTiling(Tiling.AUTO.withBlocks(1, 8));
        Call call = Call.of(inputs, options, Set.of());
        Result result = call.newResult();
        PLANNER.route(call.problem(), options).run(call.targets(result));
        Tensor lse = result.lse();
        for (int h = 0; h < size; h++) {
            for (int p = 0; p < size; p++) {
                assertThat(lse.get(0, h, p))
                        .as("head %d, query %d", h, p)
                        .isCloseTo((float) function.apply(0, 0, h, p, 0), within(0.01f));
            }
        }
    }

    /** The derivative changes its sign, and is NaN at hidden pairs. Many pairs add to each element of a table. */
    @ParameterizedTest
    @CsvSource({"1, 8, 64", "4, 32, 32", "16, 16, 16", "16, 16, 32"})
    void everyKernelTakesAFunctionWithTrainedTables(int blockM, int blockN, int threads) {
        float[][] relative = {{0.5f, -1, 2, 0.3f, -0.2f}, {1, 0.1f, -2, 0.7f, 0.9f}};
        float[] gain = {1.5f, -0.5f, 0.8f};
        Recipe recipe = Recipe.of(FLOAT32, 19, 37, 6).heads(2, 2, 1).with(CAUSAL, SOFTCAP, BIAS, DROPOUT, BACKWARD);
        Options options = recipe.options()
                .withEngine(Engine.TORNADO)
                .withTiling(Tiling.AUTO.withBlocks(blockM, blockN).withThreads(threads))
                .withScore(
                        (s, b, h, p, j) ->
                                s * gain[(j + b) % 3] / Math.sqrt(p - j + 0.5) + relative[h][Math.min((p - j) / 4, 4)],
                        List.of(relative, gain));
        Inputs inputs = recipe.inputs();
        Verdict verdict = new Verifier(PLANNER).verify(inputs, options, Call.allGradients(inputs, options));
        assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
    }

    @Test
    void newNumbersAndTablesLoadNoNewKernels() {
        Inputs inputs = Recipe.of(FLOAT32, 3, 3, 2).inputs();
        assertThat(IntStream.of(3, 5, 8)
                        .mapToObj(size -> {
                            float[] table = new float[size];
                            Options options = ON_TORNADO.withScore((s, _, _, _, j) -> s * size + table[j]);
                            return KernelVariant.of(
                                            Call.of(inputs, options, Set.of()).problem(), Cards.present())
                                    .kernels()
                                    .getClass();
                        })
                        .distinct())
                .singleElement()
                .matches(type -> type.getClassLoader() instanceof KernelLoader);
    }

    /** Keeps something of every bit, in a number that a float holds exactly. */
    private static int digest(int value) {
        return value % 9973;
    }
}
