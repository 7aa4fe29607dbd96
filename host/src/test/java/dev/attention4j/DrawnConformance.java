package dev.attention4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.attention4j.internal.check.Finding;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/**
 * Draws problems and tilings, and holds the engine against the judge and against the {@link Definition}. The system
 * properties {@code attention4j.draws} and {@code attention4j.seed} ask for more draws, or for others.
 */
public abstract class DrawnConformance extends InvarianceConformance {
    private static final Set<Trait> FORWARD_ONLY =
            Set.of(Trait.PAGED, Trait.F32_QUERY, Trait.NAN_QUERY, Trait.NAN_BEHIND_BIAS);

    /** These are drawn apart from the others, or not at all. */
    private static final Set<Trait> APART = EnumSet.of(
            Trait.BACKWARD,
            Trait.LARGE_DSCORES,
            Trait.FP8,
            Trait.INT8,
            Trait.UNSCALED,
            Trait.HEAD_SCALES,
            Trait.TOKEN_SCALES,
            Trait.RELATIVE_TABLE,
            Trait.BUCKETS,
            Trait.DECAY,
            Trait.BRANCHES,
            Trait.GATHERED);

    @TestFactory
    Stream<DynamicTest> agreesWithTheDefinitionOnDrawnProblems() {
        // Each engine has draws of its own. On a GPU, most of them compile a kernel.
        var random = new Random(Long.getLong("attention4j.seed", 20261225)
                + getClass().getSimpleName().hashCode());
        int draws = Integer.getInteger("attention4j.draws", engine() == Engine.CPU ? 150 : 30);
        return Stream.generate(() -> draw(random).shortenedTo(isSlow() ? workLimit() / 10 : workLimit()))
                .limit(draws)
                .map(recipe -> {
                    int tiling = random.nextInt();
                    return dynamicTest(recipe.name(), () -> check(recipe, tiling));
                });
    }

    private Recipe draw(Random random) {
        int batch = pick(random, 1, 1, 2, 3, 4);
        int keyHeads = pick(random, 1, 1, 2, 3);
        int headSize = headSize(random);
        var sizes = new Recipe.Sizes(
                batch,
                keyHeads * pick(random, 1, 2, 3),
                keyHeads,
                length(random),
                length(random),
                headSize,
                random.nextInt(3) == 0 ? headSize(random) : headSize,
                pick(random, 1, 5, 16, 64));
        List<Trait> all = new ArrayList<>(EnumSet.complementOf(EnumSet.copyOf(APART)));
        Collections.shuffle(all, random);
        var recipe = new Recipe(
                pick(random, DataType.FLOAT32, DataType.FLOAT16, DataType.BFLOAT16),
                sizes,
                Set.copyOf(all.subList(0, random.nextInt(11))));
        if (random.nextInt(4) == 0) {
            // A multiple of the lowest float, and its derivatives, leave float32's range.
            recipe = recipe.has(Trait.LOWEST_BIAS)
                    ? recipe.with(pick(random, Trait.RELATIVE_TABLE, Trait.BUCKETS))
                    : recipe.with(pick(
                            random, Trait.RELATIVE_TABLE, Trait.BUCKETS, Trait.DECAY, Trait.BRANCHES, Trait.GATHERED));
        }
        if (!takes(recipe) || !covers(recipe)) {
            return draw(random);
        }
        if (Collections.disjoint(recipe.traits(), FORWARD_ONLY) && random.nextInt(4) > 0) {
            return recipe.with(Trait.BACKWARD);
        }
        Trait bits = pick(random, Trait.FP8, Trait.INT8);
        Trait scales = pick(random, bits, Trait.UNSCALED, Trait.HEAD_SCALES, Trait.TOKEN_SCALES, Trait.TOKEN_SCALES);
        Recipe stored = recipe.has(Trait.PAGED) && random.nextInt(3) == 0 ? recipe.with(Trait.EVICTED) : recipe;
        return random.nextInt(3) == 0 ? stored.with(bits, scales) : stored;
    }

    private void check(Recipe recipe, int tiling) {
        Inputs inputs = recipe.inputs();
        Set<Gradient> wanted = recipe.has(Trait.BACKWARD) ? Call.allGradients(inputs, recipe.options()) : Set.of();
        Options options = withLegalTiling(inputs, where(recipe.options()), wanted, tiling);
        Call call = Call.of(inputs, options, wanted);
        Result result = call.newResult();
        Gradients gradients = call.newGradients(wanted);

        Verdict verdict = new Verifier(planner()).verify(inputs, options, result, gradients);

        assertThat(verdict.status())
                .as("%s with %s: %s", recipe, options.tiling(), verdict.message())
                .isEqualTo(Verdict.Status.PASSED);
        Map<String, Definition.Values> defined = Definition.of(inputs, options);
        List<Finding> findings = verdict.findings().stream()
                .filter(it -> options.score().isEmpty() || it.slot() == Slot.OUT || it.slot() == Slot.LSE)
                .toList();
        assertThat(findings.stream().map(finding -> finding.slot().toString()))
                .containsExactlyInAnyOrderElementsOf(defined.keySet());
        for (Finding finding : findings) {
            String name = finding.slot().toString();
            Tensor actual = finding.slot() == Slot.OUT
                    ? result.out()
                    : finding.slot() == Slot.LSE
                            ? result.lse()
                            : gradients.get(Gradient.valueOf(name.substring(1).toUpperCase(Locale.ROOT)));
            long terms = call.problem().like(finding.slot()).elements() / Math.max(1, actual.elements());
            assertNoFurther(name, actual, defined.get(name), finding.largestError(), terms);
        }
    }

    /**
     * Requires an output to be no further from the definition than the judge found it from the reference. One that is a
     * sum of several of the engine's has that error in each term, and is rounded once more.
     */
    private static void assertNoFurther(
            String name, Tensor actual, Definition.Values defined, double error, long terms) {
        assertThat(actual.shape()).as(name).isEqualTo(defined.shape());
        float[] values = actual.toFloatArray();
        double floor = 1e-6 * defined.largest() + 1e-7;
        double rounding = terms == 1 || actual.type() == DataType.FLOAT32 ? 0x1p-22 : 0x1p-8;
        for (int n = 0; n < values.length; n++) {
            double expected = defined.get(n);
            boolean right = Double.isFinite(expected)
                    ? Math.abs(values[n] - expected) <= (double) terms * error + rounding * Math.abs(expected) + floor
                    : Double.compare(values[n], expected) == 0;
            if (!right) {
                throw new AssertionError(
                        name + " element " + n + " is " + values[n] + ", but by definition " + expected);
            }
        }
    }

    /** Picks among the engine's default and those of its candidates that it does not refuse. */
    private Options withLegalTiling(Inputs inputs, Options options, Set<Gradient> wanted, int pick) {
        Route route = route(inputs, options, wanted);
        Problem problem = route.problem();
        if (pick % 4 == 0 || problem.isEmpty()) {
            return options;
        }
        var backend = route.target().backend();
        List<Tiling> legal = backend.candidates(problem, route.device()).stream()
                .filter(tiling -> backend.refusals(problem.withRequested(tiling), route.device())
                        .isEmpty())
                .toList();
        return options.withTiling(legal.get(Math.floorMod(pick / 4, legal.size())));
    }

    private static int length(Random random) {
        return random.nextInt(5) == 0 ? random.nextInt(4) : random.nextInt(201);
    }

    private static int headSize(Random random) {
        return random.nextBoolean() ? pick(random, 64, 128) : random.nextInt(1, 91);
    }

    @SafeVarargs
    private static <T> T pick(Random random, T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
