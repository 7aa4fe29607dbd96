package dev.attention4j.internal.function;

import static dev.attention4j.internal.function.RandomFunctions.LENGTH;
import static dev.attention4j.internal.function.RandomFunctions.WIDTH;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Coverage;
import dev.attention4j.Options;
import dev.attention4j.ScoreFunction;
import dev.attention4j.VisibleFunction;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.function.Evaluator.Pair;
import dev.attention4j.internal.mask.FunctionMask;
import dev.attention4j.internal.mask.MaskRule;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.mask.Summarizer;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Holds what is made of random lambdas and texts to the lambdas themselves. */
class TranslationTest {
    private final Random random = new Random(7);

    @Test
    void aScoreFunctionKeepsItsValuesAndFailsWhereJavaThrows() {
        for (var drawn : RandomFunctions.WILD_SCORES) {
            for (ScoreFunction function :
                    List.of(drawn.lambda(), FunctionText.score(drawn.text(), RandomFunctions.tables()))) {
                assertAgrees(drawn.text(), Options.defaults().withScore(function), pair -> apply(drawn.lambda(), pair));
            }
        }
    }

    @Test
    void aMaskFunctionHidesWhereItIsFalse() {
        for (var drawn : RandomFunctions.WILD_MASKS) {
            for (VisibleFunction function :
                    List.of(drawn.lambda(), FunctionText.visible(drawn.text(), RandomFunctions.tables()))) {
                assertAgrees(
                        drawn.text(),
                        Options.defaults().withVisible(function),
                        pair -> drawn.lambda().test(pair.batch(), pair.head(), (int) pair.position(), pair.key())
                                ? pair.score()
                                : Double.NEGATIVE_INFINITY);
            }
        }
    }

    @Test
    void derivativesAreThoseOfFiniteDifferences() {
        for (var drawn : RandomFunctions.TAME_SCORES) {
            var linked = Translated.of(Options.defaults().withScore(RandomFunctions.trained(drawn)));
            ScoreProgram program = linked.scoring().program();
            for (int n = 0; n < 10; n++) {
                Pair pair = pair();
                ToDoubleFunction<Expr> values = linked.at(pair);
                assertIsSlope(
                        drawn + " by s",
                        values.applyAsDouble(program.byScore()),
                        step -> linked.value(new Pair(
                                pair.score() + step, pair.batch(), pair.head(), (int) pair.position(), pair.key())));
                double[] partials = new double[linked.scoring().trainedElements()];
                program.terms()
                        .forEach(term -> partials[(int) values.applyAsDouble(term.index())] +=
                                values.applyAsDouble(term.partial()));
                for (int element = 0; element < partials.length; element++) {
                    int index = element;
                    assertIsSlope(
                            drawn + " by element " + index,
                            partials[index],
                            step -> linked.valueWith(index, step, pair));
                }
            }
        }
    }

    @Test
    void intervalsDecideOnlyWhatBruteForceConfirms() {
        Map<Coverage, Integer> counts = new EnumMap<>(Coverage.class);
        for (var drawn : Stream.concat(RandomFunctions.WILD_MASKS.stream(), RandomFunctions.TAME_MASKS.stream())
                .toList()) {
            var bounds = new MaskBounds(ReadVisible.of(drawn.lambda()).function());
            for (int n = 0; n < 200; n++) {
                Pair corner = pair();
                var positions =
                        new Range(corner.position(), corner.position() + 1 + random.nextInt(1 << random.nextInt(6)));
                var keys = new Range(corner.key(), corner.key() + 1L + random.nextInt(1 << random.nextInt(6)));
                Coverage coverage = bounds.coverage(corner.batch(), corner.head(), positions, keys);
                counts.merge(coverage, 1, Integer::sum);
                for (int p = (int) positions.from(); coverage != Coverage.PARTIAL && p < positions.to(); p++) {
                    for (int j = (int) keys.from(); j < keys.to(); j++) {
                        if (drawn.lambda().test(corner.batch(), corner.head(), p, j) != (coverage == Coverage.FULL)) {
                            throw new AssertionError(
                                    drawn + " is not " + coverage + " at " + p + ", " + j + " of " + corner);
                        }
                    }
                }
            }
        }
        assertThat(counts.get(Coverage.HIDDEN) + counts.get(Coverage.FULL))
                .isGreaterThan(2 * counts.get(Coverage.PARTIAL));
    }

    @Test
    void aSummaryHasThePairsOfItsFunction() {
        var extent = new MaskRule.Extent(2, 2, 150, 200);
        List<Long> offsets = List.of(50L, -3L);
        for (var drawn : RandomFunctions.TAME_MASKS) {
            MaskSummary summary =
                    Summarizer.summarize(new FunctionMask(ReadVisible.of(drawn.lambda()), offsets, extent), extent);
            for (int n = 0; n < 2 * 2 * 150 * 200; n++) {
                int b = n % 2;
                int h = n / 2 % 2;
                int i = n / 4 % 150;
                int j = n / 600;
                if (summary.allows(b, h, i, j) != drawn.lambda().test(b, h, (int) (offsets.get(b) + i), j)) {
                    throw new AssertionError(drawn + " differs at " + List.of(b, h, i, j));
                }
            }
        }
    }

    private void assertAgrees(String text, Options options, ToDoubleFunction<Pair> lambda) {
        var translated = Translated.of(options);
        for (int n = 0; n < 200; n++) {
            Pair pair = pair();
            double expected;
            try {
                expected = lambda.applyAsDouble(pair);
            } catch (IndexOutOfBoundsException | ArithmeticException thrown) {
                expected = Double.NaN;
            }
            double actual = translated.value(pair);
            if (Double.compare(actual, expected) != 0
                    && !(Math.abs(actual - expected) <= 1e-5 * (1 + Math.abs(expected)))) {
                throw new AssertionError(text + " is " + expected + ", not " + actual + ", at " + pair);
            }
        }
    }

    /** At a kink, the derivative may be anything between the slopes of its two sides. */
    private static void assertIsSlope(String what, double derivative, DoubleUnaryOperator moved) {
        double step = 0x1p-14;
        double middle = moved.applyAsDouble(0);
        double left = (middle - moved.applyAsDouble(-step)) / step;
        double right = (moved.applyAsDouble(step) - middle) / step;
        double slack = 2e-3 * (1 + Math.abs(left));
        if (!(derivative >= Math.min(left, right) - slack && derivative <= Math.max(left, right) + slack)) {
            throw new AssertionError(what + " is " + derivative + ", but the slopes are " + left + " and " + right);
        }
    }

    private Pair pair() {
        return new Pair(
                (float) (2 * random.nextGaussian()),
                random.nextInt(WIDTH),
                random.nextInt(WIDTH),
                random.nextInt(-20, LENGTH - 32),
                random.nextInt(LENGTH - 32));
    }

    private static double apply(ScoreFunction function, Pair pair) {
        return function.apply((float) pair.score(), pair.batch(), pair.head(), (int) pair.position(), pair.key());
    }
}
