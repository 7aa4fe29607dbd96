package dev.attention4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.problem.Band;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** What happens to score and mask functions before an engine sees them. */
class FunctionsTest extends EngineFixture {
    int reach = 20;

    @Override
    protected Options where(Options options) {
        return options.withEngine(Engine.CPU);
    }

    @Test
    void aWindowWrittenAsAFunctionBecomesTheBand() {
        int width = 20;

        assertBand((_, _, p, j) -> p - j < width, new Band(19, Band.OPEN));
        assertBand((_, _, p, j) -> j <= p, new Band(Band.OPEN, 0));
        assertBand((_, _, p, j) -> j <= p && j + width > p, new Band(19, 0));
        assertBand((_, _, p, j) -> Math.abs(j - p) <= width, new Band(20, 20));
        assertBand((_, _, p, j) -> !(j - p > 3 || p - j > 0), new Band(0, 3));
        assertBand((_, _, p, j) -> p == j, new Band(0, 0));
    }

    @Test
    void whatOnlyResemblesAWindowStaysAMask() {
        int[] width = {20};
        List<VisibleFunction> functions = List.of(
                (_, _, p, j) -> j < p,
                (_, _, p, j) -> p - j < 20 && p - j != 7,
                (_, _, p, j) -> p - j < 20 || p - j > 100_000,
                (_, _, p, j) -> p - j < 20 || j < 4,
                (_, h, p, j) -> p - j < 20 + h,
                (b, _, p, j) -> p - j < 20 + b,
                (_, _, p, j) -> (byte) (p - j) < 20,
                (_, _, p, j) -> p - j < width[0],
                (_, _, p, j) -> p - j < reach);

        for (VisibleFunction function : functions) {
            Problem problem = problemOf(Options.defaults().withVisible(function));
            assertThat(problem.settings().band()).isEqualTo(new Band(Band.OPEN, Band.OPEN));
            assertThat(problem.summary()).isPresent();
        }
    }

    @Test
    void aWindowIsNoBandWhereItsIntsWrap() {
        Options options = Options.defaults().withQueryOffset(Integer.MIN_VALUE).withVisible((_, _, p, j) -> p - j < 20);

        assertPasses(recipe(70, 90).inputs(), options);
    }

    @Test
    void aWindowThatCanChangeHasTheTilesOfTheOption() {
        Tensor rows = Tensor.placeholder(DataType.BFLOAT16, 1, 1, 1 << 20, 64);
        Inputs inputs = Inputs.of(rows, rows, rows);
        Options tiled = where(Options.defaults()).withTiling(new Tiling(64, 64, 0, 0, 1));
        reach = 1000;

        Plan function = Attention.plan(inputs, tiled.withVisible((_, _, p, j) -> j <= p && j >= p - reach));

        assertThat(function.tileCounts())
                .isEqualTo(Attention.plan(inputs, tiled.withWindow(reach, 0)).tileCounts());
    }

    @Test
    void regionsOnOneDiagonalShareTheirBlocksOnlyWhereTheirScopesAgree() {
        Tensor rows = Tensor.placeholder(DataType.FLOAT32, 2, 1, 13_000, 8);
        Inputs inputs = Inputs.of(rows, rows, rows).withKvLengths(Tensor.of(new int[] {13_000, 8_250}));
        Problem problem = Call.of(inputs, Options.causal().withVisible((_, _, p, j) -> (p - j) % 1000 < 70), Set.of())
                .problem();
        var random = new Random(1);

        for (int n = 0; n < 100_000; n++) {
            Sequence sequence = problem.sequence(n % 2);
            int p = random.nextInt((int) sequence.keyLength());
            int j = random.nextInt(p + 1);
            if (problem.summary().orElseThrow().allows(n % 2, 0, (int) (p - sequence.offset()), j)
                    != (p - j) % 1000 < 70) {
                throw new AssertionError("sequence " + n % 2 + " differs at " + p + ", " + j);
            }
        }
    }

    @Test
    void anIntThatWrapsIsNotTakenForTheSameAlongADiagonal() {
        int far = Integer.MAX_VALUE - 100;

        assertPasses(recipe(200, 200).inputs(), Options.defaults().withVisible((_, _, p, j) -> j + far - 3 <= p + far));
    }

    @Test
    void aSummaryIsKeptUntilATableChanges() {
        int[] doc = new int[100];
        Inputs inputs = recipe(100, 100).inputs();
        Options options = Options.defaults().withVisible((_, _, p, j) -> doc[p] == doc[j]);
        Supplier<MaskSummary> summary =
                () -> Call.of(inputs, options, Set.of()).problem().summary().orElseThrow();
        MaskSummary first = summary.get();

        assertThat(summary.get()).isSameAs(first);
        doc[70] = 1;
        assertThat(summary.get()).isNotSameAs(first);
        assertPasses(inputs, options);
    }

    @Test
    void aMaskFunctionThatFailsAtAPairIsAnErrorUnlessSomethingHidesThePair() {
        boolean[] open = {true, false, true, true};
        Inputs inputs = recipe(6, 6).inputs();
        Options options = Options.defaults().withVisible((_, _, _, j) -> open[j]);
        float hidden = Float.NEGATIVE_INFINITY;

        assertThatIllegalArgumentException()
                .isThrownBy(() -> forward(inputs, options))
                .withMessageContainingAll("outside a table", "j=4", "length 4");
        for (Inputs covered : List.of(
                inputs.withKvLengths(Tensor.of(new int[] {4})),
                inputs.withMask(Mask.padding(4)),
                inputs.withAttentionMask(new long[][] {{1, 1, 1, 1, 0, 0}}),
                inputs.withBias(Tensor.of(new float[] {0, 0, 0, 0, hidden, hidden})))) {
            assertThat(forward(covered, options).out().toFloatArray()).doesNotContain(Float.NaN);
            assertPasses(covered, options);
        }
    }

    @Test
    void chunksKeepTheIndicesOfTheWholeCall() {
        float[][] gain = {{1, 2, 3, 4}, {-1, 0.5f, 2, 1}, {3, 0, 1, -2}};
        Inputs inputs = recipe(150, 90).heads(3, 4, 2).with(Trait.BACKWARD).inputs();
        Options whole = Options.defaults()
                .withScore((s, b, h, p, _) -> s * gain[b][h] * (p % 3), gain)
                .withVisible((b, h, p, j) -> (b + h + p + j) % 4 > 0);
        Set<Gradient> wanted = Call.allGradients(inputs, whole);
        Options chunked = whole.withMemoryLimit(route(inputs, whole, wanted).memoryBytes() - 1);

        assertThat(route(inputs, chunked, wanted).chunks()).isGreaterThan(1);
        assertPassed(Verifier.INSTALLED.verify(inputs, where(chunked), wanted));
    }

    @Test
    void theGradientsOfTablesLieInTheOrderInWhichTheyWereNamed() {
        float[] shift = {0.5f, 1, -1};
        double[][] gain = {{2}};
        float[] frozen = {3};
        Inputs inputs = recipe(9, 9).with(Trait.BACKWARD).inputs();
        ScoreFunction function = (s, _, _, _, j) -> frozen[0] * shift[j % 3] + s * gain[0][0];
        Function<Options, float[]> gradient = trained ->
                Attention.backward(inputs, where(trained)).get(Gradient.TABLES).toFloatArray();

        float[] ofShift = gradient.apply(Options.defaults().withScore(function, shift));
        float[] ofGain = gradient.apply(Options.defaults().withScore(function, gain));

        assertThat(gradient.apply(Options.defaults().withScore(function, List.of(gain, shift))))
                .containsExactly(ofGain[0], ofShift[0], ofShift[1], ofShift[2]);
        assertThat(ofGain[0]).isNotZero();
    }

    @Test
    void askingForEveryGradientWorksWithoutTables() {
        Inputs inputs =
                recipe(9, 9).with(Trait.BACKWARD, Trait.BIAS, Trait.SINKS).inputs();

        Gradients all = Attention.backward(inputs, where(Options.defaults()), Set.of(Gradient.values()));

        assertThat(all.get(Gradient.TABLES).shape()).containsExactly(0);
        assertThat(Attention.backward(inputs, where(Options.defaults())).present())
                .doesNotContain(Gradient.TABLES);
    }

    @Test
    void positionsMustBeInts() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> forward(
                        recipe(2, 2).inputs(),
                        Options.defaults().withQueryOffset(1L << 40).withScore((s, _, _, p, _) -> s + p)))
                .withMessageContaining("takes positions as ints");
    }

    private void assertBand(VisibleFunction function, Band band) {
        Options options = Options.defaults().withVisible(function);

        assertThat(problemOf(options).settings().band()).isEqualTo(band);
        assertThat(problemOf(options).summary()).isEmpty();
        assertPasses(recipe(70, 90).with(Trait.BACKWARD, Trait.MASK).inputs(), options);
    }

    private Problem problemOf(Options options) {
        return Call.of(recipe(70, 90).inputs(), options, Set.of()).problem();
    }
}
