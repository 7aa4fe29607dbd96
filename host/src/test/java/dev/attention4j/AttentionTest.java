package dev.attention4j;

import static dev.attention4j.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.within;

import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class AttentionTest {
    private static final Options PLAIN = Options.defaults();

    private final Inputs inputs =
            Recipe.of(FLOAT32, 70, 90, 8).heads(2, 3, 3).with(Trait.BACKWARD).inputs();

    @Test
    void oneLineTakesArraysToAnArray() {
        float[] q = {1, 1};
        float[] k = {0, (float) Math.log(3)};
        float[] v = {4, 8};
        assertThat(Attention.forward(q, k, v, 1, 1, 1, Options.causal()))
                .containsExactly(new float[] {4, 7}, within(1e-5f));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Attention.forward(q, k, v, 1, 1, 3, PLAIN))
                .withMessageContaining("q has 2 elements, which is no multiple");
    }

    @Test
    void theOutputMayReplaceAnInput() {
        Result expected = Attention.forward(inputs, PLAIN);
        Tensor overKeys = inputs.k().slice(2, 0, 70);
        Attention.forward(inputs, PLAIN, new Result(overKeys, expected.lse().copyAs(FLOAT32)));
        assertThat(overKeys.toFloatArray()).containsExactly(expected.out().toFloatArray(), within(1e-6f));
    }

    @Test
    void mergedPartsEqualTheWhole() {
        Result whole = Attention.forward(inputs, Options.causal());
        Result merged = Attention.merge(causalPart(0, 33), causalPart(33, 33), causalPart(33, 90));
        assertThat(merged.out().toFloatArray()).containsExactly(whole.out().toFloatArray(), within(1e-5f));
        assertThat(merged.lse().toFloatArray()).containsExactly(whole.lse().toFloatArray(), within(1e-5f));
    }

    @Test
    void twoEmptyStatesMergeIntoAnEmptyOne() {
        Result merged = Attention.merge(causalPart(0, 0), causalPart(5, 5));
        assertThat(merged.out().toFloatArray()).containsOnly(0);
        assertThat(merged.lse().toFloatArray()).containsOnly(Float.NEGATIVE_INFINITY);
    }

    @Test
    void plansFromPlaceholders() {
        Tensor huge = Tensor.placeholder(DataType.FLOAT16, 64, 16, 2048, 64);
        Options options = Options.causal().withEngine(Engine.CPU).withTiling(Tiling.AUTO.withBlocks(64, 64));
        Plan plan = Attention.plan(Inputs.of(huge, huge, huge), options);
        assertThat(plan.tileCounts())
                .containsEntry(Coverage.PARTIAL, 1024L * 32)
                .containsEntry(Coverage.FULL, 1024L * 32 * 31 / 2)
                .containsEntry(Coverage.HIDDEN, 1024L * 32 * 31 / 2);
        assertThat(plan.tile(63, 15, 3, 4)).isEqualTo(Coverage.HIDDEN);
    }

    @Test
    void aPreparedCallNamesTheStepThatIsMissing() {
        PreparedAttention call = Attention.prepare(inputs, PLAIN, Set.of(Gradient.V));
        assertThatIllegalStateException().isThrownBy(call::forward).withMessage("upload all the inputs first");
        call.upload(Inputs.of(inputs.q(), inputs.k(), inputs.v()));
        assertThatIllegalStateException().isThrownBy(call::download).withMessage("call forward before download");
        assertThatIllegalStateException().isThrownBy(call::backward).withMessage("call forward before backward");
        call.forward();
        assertThatIllegalStateException().isThrownBy(call::backward).withMessage("upload a dout before backward");
        assertThatIllegalArgumentException().isThrownBy(() -> call.backward(Set.of(Gradient.Q)));
        call.close();
        call.close();
        assertThatIllegalStateException().isThrownBy(call::forward).withMessage("this prepared call is closed");
    }

    @Test
    void aRejectedUploadLosesNothing() {
        try (PreparedAttention call = Attention.prepare(inputs, PLAIN)) {
            call.upload(inputs);
            call.forward();
            float[] before = call.download().out().toFloatArray();
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> call.upload(
                            Recipe.of(FLOAT32, 71, 90, 8).heads(2, 3, 3).inputs()))
                    .withMessageContaining("does not fit what was prepared");
            assertThat(call.download().out().toFloatArray()).isEqualTo(before);
        }
    }

    @Test
    void aPreparedCallGrowsForAMaskWithALongerSummary() {
        Inputs large = Recipe.of(FLOAT32, 1200, 1200, 2).inputs();
        Inputs scattered = large.withMask(Mask.of((query, key) -> (query * 31 + key) * 0x9E3779B9 > 0));
        try (PreparedAttention call = Attention.prepare(large.withMask(Mask.padding(5)), PLAIN)) {
            call.upload(scattered);
            call.forward();
            assertThat(call.download().out().toFloatArray())
                    .containsExactly(Attention.forward(scattered, PLAIN).out().toFloatArray(), within(1e-6f));
        }
    }

    private Result causalPart(long from, long to) {
        Inputs part = inputs.withTensors(
                inputs.q(), inputs.k().slice(2, from, to), inputs.v().slice(2, from, to));
        return Attention.forward(part, Options.causal().withQueryOffset(20 - from));
    }

    @Test
    void outputsMayBeInterleavedButShareNoElement() {
        Inputs inputs =
                Recipe.of(DataType.FLOAT32, 5, 5, 4).with(Trait.BACKWARD).inputs();
        Tensor all = Tensor.allocate(DataType.FLOAT32, 1, 1, 5, 3, 4);
        Tensor dq = all.select(3, 0);
        Tensor dk = all.select(3, 1);
        Tensor shifted = all.reshape(1, 1, 5, 12).slice(3, 7, 11);

        Attention.backward(inputs, Options.causal(), Gradients.of(dq, dk, all.select(3, 2)));

        assertThat(dk.toFloatArray())
                .isEqualTo(Attention.backward(inputs, Options.causal())
                        .get(Gradient.K)
                        .toFloatArray());
        for (Tensor dv : List.of(dk, shifted)) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> Attention.backward(inputs, Options.causal(), Gradients.of(dq, dk, dv)))
                    .withMessageContaining("dk and dv share elements");
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Attention.forward(inputs, Options.causal(), new Result(dq, dq.select(3, 0))))
                .withMessageContaining("out and lse share elements");
    }
}
