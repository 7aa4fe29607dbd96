package dev.attention4j.internal.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Mask;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class JudgeTest {
    private static final Options REFERENCE = Options.defaults().withEngine(Engine.REFERENCE);
    private static final Set<Gradient> QKV = Set.of(Gradient.Q, Gradient.K, Gradient.V);

    @ParameterizedTest
    @EnumSource(names = {"FLOAT32", "FLOAT16", "BFLOAT16"})
    @SuppressWarnings("deprecation") // The released overload must keep writing all five.
    void rejectsEveryOutputOfAResultWithOneKeyDropped(DataType type) {
        Inputs inputs = Recipe.of(type, 113, 203, 64).with(Trait.BACKWARD).inputs();
        Call call = Call.of(inputs, REFERENCE, QKV);
        Result result = call.newResult();
        Gradients gradients = call.newGradients(QKV);
        var judge = new Judge(call.problem());

        Attention.backward(inputs, REFERENCE, result, gradients);
        assertThat(judge.judge(call.targets(result, gradients))).hasSize(5).allMatch(Finding::isRight);

        Attention.backward(inputs.withMask(Mask.padding(202)), REFERENCE, result, gradients);
        assertThat(judge.judge(call.targets(result, gradients))).hasSize(5).noneMatch(Finding::isRight);
    }

    /** A total stands in for the out that such a backward would read. */
    @ParameterizedTest
    @CsvSource({
        "FLOAT16,DOMINANT_KEY",
        "BFLOAT16,DOMINANT_KEY",
        "FLOAT16,SHARED_MEAN",
        "BFLOAT16,SHARED_MEAN",
        "FLOAT16,STEEP_BIAS",
        "BFLOAT16,STEEP_BIAS"
    })
    void rejectsGradientsThatComeFromARoundedOut(DataType type, Trait trait) {
        Recipe recipe = Recipe.of(type, 70, 70, 64).with(Trait.BACKWARD, Trait.CAUSAL, trait);
        assertThat(Sweep.cases()).contains(recipe);
        Inputs inputs = recipe.inputs();
        Options options = recipe.options().withEngine(Engine.REFERENCE);
        Call call = Call.of(inputs, options, QKV);
        Result result = Attention.forward(inputs, options);
        Gradients gradients = call.newGradients(QKV);
        var rounded = new Result(result.out().copyAs(DataType.FLOAT32), result.lse());

        Attention.backward(inputs.withTotal(rounded), options, gradients);

        assertThat(new Judge(call.problem()).judge(call.targets(result, gradients)))
                .filteredOn(finding -> !finding.isRight())
                .extracting(Finding::slot)
                .containsExactly(Slot.DQ, Slot.DK);
    }

    @Test
    void oneWrongElementIsEnoughAndNanMustBeMetExactly() {
        Inputs inputs =
                Recipe.of(DataType.FLOAT32, 9, 9, 8).with(Trait.NAN_QUERY).inputs();
        Call call = Call.of(inputs, REFERENCE, Set.of());
        var judge = new Judge(call.problem());
        Result right = Attention.forward(inputs, REFERENCE);
        assertThat(judge.judge(call.targets(right))).allMatch(Finding::isRight);

        float[][] rowsAndValues = {{0, 0}, {5, Float.NaN}, {5, right.out().get(0, 0, 5, 3) + 1e-4f}};
        for (float[] fault : rowsAndValues) {
            Result result = Attention.forward(inputs, REFERENCE);
            result.out().set(fault[1], 0, 0, (long) fault[0], 3);
            Verdict verdict = Verdict.of(Engine.REFERENCE, judge.judge(call.targets(result)));
            assertThat(verdict.status()).isEqualTo(Verdict.Status.FAILED);
            assertThat(verdict.message()).startsWith("out element " + (Math.round(fault[0]) * 8 + 3));
        }
    }

    @Test
    void samplesReachTheLastRowOfTheLastHead() {
        Inputs inputs = Recipe.of(DataType.FLOAT32, 200, 20, 8)
                .heads(2, 4, 2)
                .with(Trait.BACKWARD, Trait.LAMBDA_MASK)
                .inputs();
        Options options = REFERENCE.withDropout(0.1, 3);
        Result result = Attention.forward(inputs, options);
        Gradients gradients = Attention.backward(inputs, options);
        assertThat(Sampler.check(inputs, options, result, gradients)).hasSize(5).allMatch(Finding::isRight);

        result.out().set(9, 1, 3, 199, 7);
        gradients.get(Gradient.V).set(9, 1, 1, 19, 7);
        List<Finding> findings = Sampler.check(inputs, options, result, gradients);
        assertThat(findings.stream().filter(finding -> !finding.isRight()).map(Finding::slot))
                .containsExactly(Slot.OUT, Slot.DV);
    }

    @Test
    void theCasesOfTheSweepHaveDistinctNames() {
        assertThat(Sweep.cases().stream().map(Recipe::name)).doesNotHaveDuplicates();
    }
}
