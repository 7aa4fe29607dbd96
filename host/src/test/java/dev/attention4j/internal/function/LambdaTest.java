package dev.attention4j.internal.function;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.attention4j.DataType;
import dev.attention4j.Options;
import dev.attention4j.ScoreFunction;
import dev.attention4j.Tensor;
import dev.attention4j.VisibleFunction;
import dev.attention4j.internal.function.Evaluator.Pair;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntUnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The Java that a function may and may not have, beyond single expressions. */
@SuppressWarnings("serial") // Functions are never serialised.
class LambdaTest {
    private static final short[] STEPS = {3, -1, 4, 1, -5, 9, 2, 6};
    private static int counter;

    private final double[] weights = {0.5, -2, 8};
    private float gain = 2;
    private final ScoreFunction replaceable = LambdaTest::scaled;

    @SuppressWarnings("ArrayRecordComponent")
    record Grid(int width, boolean[] open) {
        int row(int token) {
            return token / width;
        }
    }

    static class Overridable {
        int twice(int x) {
            return 2 * x;
        }
    }

    static Stream<ScoreFunction> taken() {
        var grid = new Grid(4, new boolean[] {true, false, true, true, false, false, true, true});
        long[][] ids = {{7, 7, 7, -2, -2, 5, 5, 5}, {1, 1, 2, 2, 3, 3, 4, 4}};
        Tensor halves = Tensor.of(new float[] {1, 2, 3, 4, 5, 6, 7, 8}, 2, 4)
                .copyAs(DataType.BFLOAT16)
                .transpose(0, 1);
        Tensor whole = Tensor.of(new long[] {4, 0, 1, 1, 9, 9, 9, 2});
        long limit = 3;
        char mark = 2;
        boolean flag = true;
        return Stream.of(
                (s, _, _, p, j) -> {
                    int distance = p - j;
                    float score = s;
                    if (distance < 0) {
                        distance = -distance;
                        score *= 2;
                    } else if (distance == 3) {
                        return Double.NEGATIVE_INFINITY;
                    }
                    distance++;
                    return score / distance;
                },
                (s, _, h, p, j) -> s + bucket(p - j, h + 2) * STEPS[j] + STEPS.length,
                LambdaTest::scaled,
                both(LambdaTest::scaled, (_, _, p, j) -> p > j),
                both(
                        both((s, _, _, _, j) -> s + STEPS[j] * mark, (b, _, p, j) -> ids[b][p] == ids[b][j]),
                        (_, h, _, _) -> h == 0),
                (s, _, _, p, j) -> grid.row(p) == grid.row(j) && grid.open()[j] ? s : -s,
                (s, b, _, p, j) -> ids[b][p] == ids[b][j] || j < limit ? s : (int) ids[b][j] + ids[b].length,
                (s, b, _, p, j) -> {
                    long[] row = p > 3 ? ids[b] : ids[0];
                    return s + (float) row[j];
                },
                (s, b, h, p, j) -> s * halves.get(p > j ? h : 3, b) + whole.get(j),
                (s, _, _, p, j) -> flag ? s + (byte) (p * 50) + (short) (j << 14) + (char) -j + mark : 0,
                (s, _, _, p, j) -> switch (p - j) {
                    case 0, 1, 2 -> s;
                    case 3 -> 2 * s;
                    default ->
                        switch (j) {
                            case 1, 1000 -> 5;
                            default -> 7;
                        };
                },
                (s, _, _, _, j) ->
                        Math.sqrt(j - 3.0) < 1 ? s : Math.sqrt(j - 4.0) >= 1 ? 1 : Math.max(s, Math.log(j - 2.0)),
                (s, b, h, p, j) ->
                        (p < 1 || j < 1) && (p < 2 || b < 1) && (p < 3 || h < 1) && (j < 4 || p < 4) && (j < 6 || p > 5)
                                ? s
                                : 0,
                new ScoreFunction() {
                    @Override
                    public double apply(float s, int b, int h, int p, int j) {
                        return s - (float) ids[b][j];
                    }
                });
    }

    @ParameterizedTest
    @MethodSource("taken")
    void computesWhatTheLambdaDoes(ScoreFunction function) {
        var translated = Translated.of(Options.defaults().withScore(function));
        for (int n = 0; n < 2 * 2 * 8 * 8; n++) {
            float s = n % 5 - 2.5f;
            double expected = function.apply(s, n % 2, n / 2 % 2, n / 4 % 8, n / 32);

            assertThat((float) translated.value(new Pair(s, n % 2, n / 2 % 2, n / 4 % 8, n / 32)))
                    .isEqualByComparingTo((float) expected);
        }
    }

    @Test
    void fieldsAndTablesAreReadAnewAndChangeNoProgram() {
        Options options = Options.defaults().withScore((s, _, h, _, _) -> gain * s + weights[h]);
        var before = Translated.of(options);
        gain = 3;
        weights[1] = 10;
        var after = Translated.of(options);

        assertThat(before.value(new Pair(1, 0, 1, 0, 0))).isZero();
        assertThat(after.value(new Pair(1, 0, 1, 0, 0))).isEqualTo(13);
        assertThat(after.scoring().program()).isEqualTo(before.scoring().program());
        assertThat(Translated.of(relative(new float[2][5])).scoring().program())
                .isEqualTo(Translated.of(relative(new float[9][70])).scoring().program());
    }

    @Test
    void whatCannotBeTranslatedIsNamedWithItsLine() {
        int[] seen = new int[1];
        float[] one = {1};
        float[] other = {2};
        var boxed = new AtomicInteger();
        var open = new Overridable();
        Float[] objects = {1f};
        IntUnaryOperator unknown = x -> x;
        assertRefused("a loop", (s, _, _, p, _) -> s + sumTo(p), "sumTo");
        assertRefused("recursion", (s, _, _, p, _) -> s + factorial(p), "factorial");
        assertRefused("a write to the field counter", (s, _, _, _, _) -> s + (counter = 3));
        assertRefused("a side effect", (s, _, _, _, _) -> s + counter++);
        assertRefused("a side effect", (s, _, _, _, _) -> s + (seen[0] += 1));
        assertRefused("a call of Math.sin", (s, _, _, _, _) -> Math.sin(s));
        assertRefused("a call of AtomicInteger.get", (s, _, _, _, _) -> s + boxed.get());
        assertRefused("a subclass could override", (s, _, _, p, _) -> s + open.twice(p));
        assertRefused("a call of IntUnaryOperator.applyAsInt", (s, _, _, p, _) -> s + unknown.applyAsInt(p));
        assertRefused("a function in a field", (s, b, h, p, j) -> replaceable.apply(s, b, h, p, j));
        assertRefused("arithmetic on longs", (s, _, _, p, j) -> s + (int) (((long) p * j) >> 9));
        assertRefused("a new object or array", (s, _, h, _, _) -> s + new int[] {1, 2}[h]);
        assertRefused("a choice between arrays", (s, _, h, _, _) -> s + (h > 0 ? one : other)[0]);
        assertRefused("holds objects", (s, _, h, _, _) -> s + objects[h]);
    }

    @Test
    void aTableThatCannotBeUsedIsNamed() {
        long[] large = {1L << 40};
        float[] unread = {1};
        int[] ints = {1};
        Tensor flat = Tensor.of(new float[4]);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> Translated.of(relative(new float[][] {{1, 2}, {3}})))
                .withMessageContaining("must have one length, 2, but one has 1");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Translated.of(relative(new float[2][])))
                .withMessageContaining("a row that is null");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Translated.of(relative(new float[0][3])))
                .withMessageContaining("from 1 to");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Translated.of(relative(null)))
                .withMessageContaining("is null");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Translated.of(Options.defaults().withVisible((_, _, _, j) -> large[0] > j)))
                .withMessageContaining("holds 1099511627776");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Translated.of(Options.defaults().withScore((s, b, h, _, _) -> s + flat.get(b, h))))
                .withMessageContaining("2 indices, but is f32[4]");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Options.defaults().withScore((s, _, _, _, _) -> s, unread))
                .withMessageContaining("that the score function reads");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Options.defaults().withScore((s, _, _, _, _) -> s + ints[0], ints))
                .withMessageContaining("must hold floats");
    }

    @Test
    void optionsAreEqualIfTheirFunctionsAre() {
        float[] table = {1};
        ScoreFunction function = (s, _, _, _, _) -> s * table[0];
        Options trained = Options.causal().withScore(function, table);

        assertThat(Options.causal().withScore(function, table))
                .isEqualTo(trained)
                .hasSameHashCodeAs(trained);
        assertThat(Options.causal().withScore(trained.score().orElseThrow())).isEqualTo(trained);
        assertThat(trained)
                .isNotEqualTo(Options.causal().withScore(function))
                .isNotEqualTo(Options.causal().withScore((s, _, _, _, _) -> s));
    }

    /** The construct is on the caller's line, unless it is in a helper. */
    private static void assertRefused(String construct, ScoreFunction function, String... helper) {
        int line = new Throwable().getStackTrace()[1].getLineNumber();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Options.defaults().withScore(function))
                .withMessageContaining(construct)
                .withMessageMatching(
                        ".*at LambdaTest.java:" + (helper.length == 0 ? line : "(?!" + line + ")\\d+") + "\\b.*");
    }

    private static ScoreFunction both(ScoreFunction score, VisibleFunction visible) {
        return (s, b, h, p, j) -> visible.test(b, h, p, j) ? score.apply(2 * s, b, h, j, p) : -1;
    }

    private static Options relative(float[][] rel) {
        return Options.defaults().withScore((s, _, h, p, j) -> s + rel[h][p - j]);
    }

    private static float scaled(float s, int b, int h, int p, int j) {
        return s * (b + h + p + j);
    }

    private static int bucket(int distance, int exact) {
        if (distance < 0) {
            return 0;
        }
        return distance < exact ? distance : Math.min(exact + distance / 2, 5);
    }

    private static int sumTo(int end) {
        int sum = 0;
        for (int n = 0; n < end; n++) {
            sum += n;
        }
        return sum;
    }

    private static int factorial(int n) {
        return n < 2 ? 1 : n * factorial(n - 1);
    }
}
