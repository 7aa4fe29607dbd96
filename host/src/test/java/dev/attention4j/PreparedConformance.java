package dev.attention4j;

import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.PACKED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.internal.check.Recipe;
import java.lang.foreign.Arena;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The part of {@link Conformance} about prepared calls. */
public abstract class PreparedConformance extends SavedConformance {
    private static final Set<Gradient> QKV = Set.of(Gradient.Q, Gradient.K, Gradient.V);

    @Test
    void newLengthsCompileAndAllocateNothing() {
        Recipe largest = recipe(70, 90).heads(2, 2, 1).with(BACKWARD, MASK);
        try (PreparedAttention call = prepare(largest.inputs(), Options.causal(), QKV)) {
            runAndJudge(call, largest.inputs(), Options.causal());
            Counters warm = call.counters();
            for (Recipe smaller :
                    Set.of(recipe(41, 77).heads(2, 2, 1), recipe(66, 5).heads(1, 2, 1))) {
                runAndJudge(call, smaller.with(BACKWARD, MASK).inputs(), Options.causal());
            }
            assertThat(call.counters().minus(warm))
                    .extracting(Counters::compilations, Counters::allocations)
                    .containsExactly(0L, 0L);
        }
    }

    @Test
    void aPreparedCallTakesFewerPackedSequencesAndEmptyTensors() {
        Inputs largest = recipe(40, 50).heads(4, 2, 2).with(BACKWARD, PACKED).inputs();
        try (PreparedAttention call = prepare(largest, Options.defaults(), QKV)) {
            runAndJudge(call, largest, Options.defaults());
            runAndJudge(
                    call, recipe(9, 11).heads(2, 2, 2).with(BACKWARD, PACKED).inputs(), Options.defaults());
        }
        try (PreparedAttention call = prepare(recipe(9, 11).inputs(), Options.defaults(), QKV)) {
            runAndJudge(call, recipe(9, 0).with(BACKWARD).inputs(), Options.defaults());
            runAndJudge(call, recipe(9, 11).with(BACKWARD).inputs(), Options.defaults());
        }
    }

    @Test
    void aTrainingStepSendsOnlyWhatChanged() {
        Recipe recipe = recipe(20, 30).heads(1, 2, 1).with(BIAS, MASK, DROPOUT);
        Inputs other = recipe(20, 30).heads(1, 2, 1).with(BACKWARD).inputs();
        try (PreparedAttention call = prepare(recipe.inputs(), recipe.options(), QKV)) {
            call.upload(recipe.inputs());
            call.upload(other.q(), other.k(), other.v());
            call.reseed(99);
            call.forward();
            Result result = call.download();
            call.uploadDout(other.dout().orElseThrow());
            call.backward(Set.of(Gradient.Q, Gradient.V));

            Inputs expected = recipe.inputs()
                    .withTensors(other.q(), other.k(), other.v())
                    .withDout(other.dout().orElseThrow());
            assertRight(expected, recipe.options().withDropout(0.25, 99), result, call.downloadGradients());
        }
    }

    @Test
    void aPreparedCallKeepsNoUseForTheCallersMemory() {
        Inputs inputs = recipe(20, 30).with(BIAS).inputs();
        try (PreparedAttention call = prepare(inputs, Options.defaults(), Set.of())) {
            try (Arena arena = Arena.ofConfined()) {
                call.upload(
                        inputs.withTensors(copy(inputs.q(), arena), copy(inputs.k(), arena), copy(inputs.v(), arena))
                                .withBias(copy(inputs.bias().orElseThrow(), arena)));
            }
            call.reseed(1);
            call.forward();
            assertRight(inputs, Options.defaults(), call.download(), Gradients.none());
        }
    }

    @Test
    void takesTensorsInAConfinedArena() {
        Inputs inputs = recipe(isSlow() ? 9 : 300, 30).heads(1, 2, 2).inputs();
        try (Arena arena = Arena.ofConfined()) {
            assertPasses(Inputs.of(copy(inputs.q(), arena), copy(inputs.k(), arena), inputs.v()), Options.defaults());
        }
    }

    private void runAndJudge(PreparedAttention call, Inputs inputs, Options options) {
        call.upload(inputs);
        call.forward();
        call.backward();
        assertRight(inputs, options, call.download(), call.downloadGradients());
    }

    private static Tensor copy(Tensor tensor, Arena arena) {
        Tensor copy = Tensor.allocate(arena, tensor.type(), tensor.shape());
        copy.copyFrom(tensor);
        return copy;
    }
}
