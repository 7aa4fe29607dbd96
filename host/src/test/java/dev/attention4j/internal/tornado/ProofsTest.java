package dev.attention4j.internal.tornado;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.attention4j.AttentionException;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.ScoreFunction;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.plan.Backends;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A wrong compiler is played by a reference that disagrees with the kernels. */
class ProofsTest {
    private static final Options SMALL_TILES = Options.defaults().withTiling(Tiling.AUTO.withBlocks(16, 16));

    private final List<Problem> samples = new ArrayList<>();

    @ParameterizedTest
    @CsvSource({
        "16, 16, BACKWARD BIAS MASK ALIBI SINKS SOFTCAP DROPOUT DLSE, 2",
        "16, 16, BACKWARD TOTAL, 1",
        "4, 32, PAGED LAMBDA_MASK, 2",
        "4, 32, PAGED EVICTED FP8 TOKEN_SCALES BATCH_INVARIANT, 2"
    })
    void rightKernelsAreProvedOnceWhateverTheSizes(int blockM, int blockN, String traits, int runs) {
        Planner planner = planner((_, _) -> {});
        for (int heads = 1; heads <= 2; heads++) {
            Recipe recipe = Recipe.of(DataType.FLOAT16, 2 + heads, 10 * heads + 20, 4)
                    .heads(heads, heads, 1)
                    .with(Stream.of(traits.split(" ", -1)).map(Trait::valueOf).toArray(Trait[]::new));
            Verdict verdict = new Verifier(planner)
                    .verify(
                            recipe,
                            options -> options.withEngine(Engine.TORNADO)
                                    .withTiling(Tiling.AUTO.withBlocks(blockM, blockN)));
            assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
        }
        assertThat(samples).hasSize(runs);
    }

    @Test
    void aNamedEngineThrowsAndAutoMovesOn() {
        Planner planner = planner((_, outputs) -> outputs.get(Slot.OUT).set(9, 0, 0, 0, 1));
        Inputs inputs = Recipe.of(DataType.FLOAT32, 20, 20, 4).with(Trait.SINKS).inputs();
        String[] message = {
            "TornadoVM ",
            "on its " + Cards.present().backend() + " back end",
            "f32 keys, sizes 4 and 4, sinks, 16x16 tiles",
            "where 9.0 is expected"
        };

        assertThatThrownBy(() ->
                        Cards.route(planner, inputs, SMALL_TILES, Set.of()).open())
                .isInstanceOf(AttentionException.class)
                .hasMessageContainingAll(message);
        Route route = planner.route(Call.of(inputs, SMALL_TILES, Set.of()).problem(), SMALL_TILES);
        assertThat(route.engine()).isEqualTo(Engine.CPU);
        assertThat(route.passedOver().get(Engine.TORNADO).getFirst()).contains(message);
        assertThat(samples).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLostNanIsCaught(boolean clamps) {
        Options options = clamps ? SMALL_TILES.withScore((s, _, _, _, _) -> Math.min(s, 3)) : SMALL_TILES;
        Planner planner = planner((problem, outputs) -> {
            if (Float.isNaN(outputs.get(Slot.LSE).get(0, 1, 1, 0))) {
                outputs.get(Slot.LSE).set(0, 0, 1, 1, 0);
            }
        });
        Inputs inputs = Recipe.of(DataType.FLOAT32, 20, 20, 4).inputs();

        assertThatThrownBy(() -> Cards.route(planner, inputs, options, Set.of()).open())
                .hasMessageContaining("is NaN where 0.0 is expected");
    }

    /** The first function is defined for 20 keys only, and the second has steps where float32 and float64 may differ. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aFunctionIsProvedOnASampleThatItIsDefinedFor(boolean hasSteps) {
        float[] table = new float[20];
        ScoreFunction function = hasSteps
                ? (s, _, _, p, j) -> s + table[(int) (Math.log(p - j + 1) / Math.log(2))]
                : (s, _, _, _, j) -> s * table[j];
        Options options = Options.causal().withTiling(SMALL_TILES.tiling()).withScore(function, table);
        Inputs inputs =
                Recipe.of(DataType.FLOAT32, 20, 20, 4).with(Trait.BACKWARD).inputs();
        Set<Gradient> wanted = Set.of(Gradient.TABLES);

        Cards.route(planner((_, _) -> {}), inputs, options, wanted).open().close();
        assertThat(samples).anyMatch(sample -> sample.gradients().equals(wanted));
        Planner wrong = planner((_, outputs) ->
                Optional.ofNullable(outputs.get(Slot.DTABLES)).ifPresent(gradient -> Copier.fill(gradient, 99)));
        assertThatThrownBy(() -> Cards.route(wrong, inputs, options, wanted).open())
                .hasMessageContaining("dtables element");
    }

    private Planner planner(BiConsumer<Problem, Map<Slot, Tensor>> tamper) {
        var proofs = new Proofs((problem, outputs) -> {
            samples.add(problem);
            Backends.runReference(problem, outputs);
            tamper.accept(problem, outputs);
        });
        TornadoCard card = Cards.present();
        var gpu = new TornadoCard(card.backend(), card.number(), card.name(), true, card.limits());
        return new Planner(List.of(new TornadoBackend(Optional.of(proofs), gpu), Backends.of(Engine.CPU)));
    }
}
