package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.KV_LENGTHS;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.PACKED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.kernels.attention.Operand;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Backward on whole cards, which these problems leave idle unless they are divided. */
class GradientPartsTest {
    static Stream<Recipe> groups() {
        return Stream.of(
                Recipe.of(BFLOAT16, 150, 140, 20).heads(1, 11, 1).with(CAUSAL, DROPOUT),
                Recipe.of(FLOAT16, 130, 70, 8).heads(3, 12, 1).with(PACKED),
                Recipe.of(FLOAT16, 1300, 40, 8).heads(2, 2, 1).with(KV_LENGTHS, MASK),
                Recipe.of(FLOAT32, 70, 30, 7).heads(1, 5, 1));
    }

    @ParameterizedTest
    @MethodSource("groups")
    void fewKeysShareOutTheirHeadsAndQueries(Recipe recipe) {
        assertRightInParts(recipe, Operand.DK);
    }

    @Test
    void fewQueriesShareOutTheirKeys() {
        assertRightInParts(Recipe.of(BFLOAT16, 70, 1500, 12).with(CAUSAL), Operand.DQ);
    }

    private static void assertRightInParts(Recipe recipe, Operand gradient) {
        Inputs inputs = recipe.with(BACKWARD).inputs();
        Set<Gradient> wanted = Call.allGradients(inputs, recipe.options());
        for (CudaDevice card : List.of(Cards.A100, Cards.H100)) {
            Job job = Job.of(Call.of(inputs, recipe.options(), wanted).problem(), card);
            assertThat(Summation.of(job, wanted).parts(gradient)).isGreaterThan(1);
            Simulation.of(card).assertRight(inputs, recipe.options());
        }
    }
}
