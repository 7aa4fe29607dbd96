package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.function.FunctionText;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The ways in which lowered programs share work between pairs, and sum the gradient of their tables. */
class ScoreCodeTest {
    private static final Simulation HOPPER = Simulation.of(Cards.shrunk(Cards.H100, 1));
    private static final Simulation AMPERE = Simulation.of(Cards.shrunk(Cards.A100, 1));
    private static final Inputs INPUTS =
            Recipe.of(BFLOAT16, 70, 140, 16).with(BACKWARD).inputs();

    /** Each has an index that rows, columns or diagonals share, or that no two pairs need share. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "s * t[p % 7]",
                "s + t[j]",
                "s + (p < j - 3 ? t[j - p] : t[0] * s)",
                "s + t[p * j % 31] + t[abs(p - j) / 3]",
                "s + t[s < 0 ? 1 : 2]"
            })
    void aTableGetsItsGradient(String text) {
        Options options = trained(text);
        HOPPER.assertRight(INPUTS, options);
        AMPERE.assertRight(INPUTS, options);
    }

    @Test
    void aTableNeedsNoOtherGradient() {
        Options options = trained("s + t[abs(p - j)]");
        Tensor beside =
                AMPERE.run(INPUTS, options, Set.of(Gradient.Q, Gradient.TABLES)).get(Slot.DTABLES);
        Tensor alone = AMPERE.run(INPUTS, options, Set.of(Gradient.TABLES)).get(Slot.DTABLES);
        assertThat(alone.toFloatArray()).isEqualTo(beside.toFloatArray()).isNotEqualTo(new float[140]);
    }

    /** Heads swap the order of their blocks, and so of the atomics; their shares differ by many powers of two. */
    @Test
    void theOrderOfTheBlocksDoesNotShowInATablesGradient() {
        Inputs inputs =
                Recipe.of(FLOAT32, 9, 20, 16).heads(1, 5, 5).with(BACKWARD).inputs();
        Tensor dout = inputs.dout().orElseThrow();
        IntStream.range(0, 5)
                .forEach(head -> Copier.fill(dout.select(1, head).slice(2, 0, 1), Math.scalb(1f, 5 * head)));
        Inputs reversed = Inputs.of(reversed(inputs.q()), reversed(inputs.k()), reversed(inputs.v()))
                .withDout(reversed(dout));
        Options options = trained("s + t[abs(p - j)]");
        assertThat(AMPERE.run(reversed, options, Set.of(Gradient.TABLES))
                        .get(Slot.DTABLES)
                        .toFloatArray())
                .isEqualTo(AMPERE.run(inputs, options, Set.of(Gradient.TABLES))
                        .get(Slot.DTABLES)
                        .toFloatArray());
    }

    @Test
    void aRelativeTableIsReadOnceForEachDiagonalOfAWarp() {
        Inputs inputs = Recipe.of(BFLOAT16, 128, 128, 128).inputs();
        // A tile's code comes twice, and each thread has 64 scores in it.
        assertThat(loads(inputs, trained("s + t[min(abs(p - j), 139)]")) - loads(inputs, Options.defaults()))
                .isEqualTo(2 * 6);
    }

    private static long loads(Inputs inputs, Options options) {
        Problem problem = Call.of(inputs, options.withTiling(Tiling.AUTO.withBlocks(128, 128)), Set.of())
                .problem();
        Job job = Job.of(problem, Cards.H100);
        String text = new Launches(job, Map.of(), 1)
                .attend(Families.SHIPPED.choose(job))
                .getFirst()
                .recipe()
                .build()
                .text();
        return text.lines().filter(line -> line.contains("ld.global")).count();
    }

    private static Tensor reversed(Tensor tensor) {
        Tensor copy = Tensor.allocate(tensor.type(), tensor.shape());
        long heads = tensor.size(1);
        for (long head = 0; head < heads; head++) {
            copy.select(1, head).copyFrom(tensor.select(1, heads - 1 - head));
        }
        return copy;
    }

    private static Options trained(String text) {
        float[] elements = new float[140];
        var random = new Random(1);
        IntStream.range(0, elements.length).forEach(n -> elements[n] = random.nextFloat(-1, 1));
        Tensor table = Tensor.of(elements, elements.length);
        return Options.defaults().withScore(FunctionText.score(text, Map.of("t", table)), table);
    }
}
