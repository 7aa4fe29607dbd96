package dev.attention4j.cli.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Finding;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SpotCheckTest {
    /** The short heads are held against the reference, and the long ones by their balance. */
    @ParameterizedTest
    @CsvSource({"FLOAT32, 50", "FLOAT32, 600", "BFLOAT16, 600", "FLOAT16, 600"})
    void passesRightResultsAndFindsAWrongRowOfEachOutput(DataType type, int length) {
        Recipe recipe =
                Recipe.of(type, length, length, 16).heads(2, 4, 2).with(Trait.BACKWARD, Trait.DROPOUT, Trait.MASK);
        Options options = recipe.options().withEngine(Engine.CPU);
        Call call = Call.of(recipe.inputs(), options, Call.allGradients(recipe.inputs(), options));
        Result result = call.newResult();
        var gradients = call.newGradients(call.problem().gradients());
        Attention.forward(call.inputs(), options, result);
        Attention.backward(call.inputs(), options, gradients);
        Map<Slot, Tensor> outputs = call.targets(result, gradients);
        assertThat(wrong(call, outputs)).isEmpty();

        outputs.forEach((slot, output) -> {
            Tensor lastRow = output.select(0, 1).select(0, output.size(1) - 1).select(0, length - 1);
            Tensor right = lastRow.copyAs(lastRow.type());
            Copier.fill(lastRow, 1);
            assertThat(wrong(call, outputs)).contains(slot);
            lastRow.copyFrom(right);
        });
    }

    private static List<Slot> wrong(Call call, Map<Slot, Tensor> outputs) {
        return SpotCheck.of(call.problem(), outputs).stream()
                .filter(finding -> !finding.isRight())
                .map(Finding::slot)
                .toList();
    }
}
