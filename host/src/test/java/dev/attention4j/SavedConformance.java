package dev.attention4j;

import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.SINKS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.problem.Outputs;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** The part of {@link Conformance} about backward from a saved forward, and from a total. */
public abstract class SavedConformance extends EngineFixture {
    @Test
    void layersRunBackwardInReverseAndOverwriteNothing() {
        List<Recipe> layers = List.of(
                recipe(20, 30).heads(1, 2, 1).with(BACKWARD, CAUSAL, SINKS),
                recipe(20, 30).heads(1, 2, 1).with(BACKWARD, MASK, BIAS, DROPOUT),
                recipe(21, 30).heads(1, 2, 1).with(BACKWARD, CAUSAL, SINKS));
        List<SavedForward> saved = layers.stream()
                .map(layer -> save(layer.inputs(), layer.options()))
                .toList();

        for (int n = layers.size() - 1; n >= 0; n--) {
            Inputs inputs = layers.get(n).inputs();
            try (SavedForward forward = saved.get(n)) {
                float[] out = forward.result().out().toFloatArray();
                Gradients gradients = forward.backward(inputs.dout().orElseThrow());

                assertRight(inputs, layers.get(n).options(), forward.result(), gradients);
                assertThat(forward.result().out().toFloatArray()).isEqualTo(out);
                assertThat(forward.backward(inputs.dout().orElseThrow())
                                .get(Gradient.K)
                                .toFloatArray())
                        .isEqualTo(gradients.get(Gradient.K).toFloatArray());
            }
        }
    }

    @Test
    void aSavedForwardTakesDlseAndWritesOnlyTheGradientsGiven() {
        Inputs inputs = recipe(20, 30).heads(1, 2, 1).with(BACKWARD).inputs();
        Tensor dlse = inputs.q().select(3, 0).copyAs(DataType.FLOAT32);
        Gradients dq = Gradients.none()
                .with(Gradient.Q, Tensor.allocate(type(), inputs.q().shape()));
        try (SavedForward forward = save(inputs, Options.causal())) {
            forward.backward(inputs.dout().orElseThrow(), dlse, dq);

            assertRight(inputs.withDlse(dlse), Options.causal(), forward.result(), dq);
        }
    }

    @Test
    void thePartsOfTheKeysAddUpToTheWholeBackward() {
        Inputs whole = recipe(20, 30).heads(1, 2, 1).with(BACKWARD).inputs();
        var calls = new Calls(planner());
        Options options = where(Options.defaults());
        List<Inputs> parts = List.of(keys(whole, 0, 11), keys(whole, 11, 30));
        Inputs wide = Inputs.of(
                whole.q().copyAs(DataType.FLOAT32),
                whole.k().copyAs(DataType.FLOAT32),
                whole.v().copyAs(DataType.FLOAT32));
        Result total = Attention.forward(wide, Options.defaults().withEngine(Engine.REFERENCE));
        Result merged = calls.merge(
                parts.stream().map(part -> calls.forward(part, options)).toList());
        Tensor dq = Tensor.allocate(DataType.FLOAT32, whole.q().shape());
        Tensor dk = Tensor.allocate(type(), whole.k().shape());
        Tensor dv = Tensor.allocate(type(), whole.v().shape());

        long from = 0;
        for (Inputs part : parts) {
            long to = from + part.k().size(2);
            var share = Gradients.of(Tensor.allocate(type(), dq.shape()), dk.slice(2, from, to), dv.slice(2, from, to));
            calls.run(part.withTotal(total), options, share.present(), Outputs.of(share));
            Copier.add(share.get(Gradient.Q), dq);
            from = to;
        }

        assertRight(whole, Options.defaults(), merged, Gradients.of(dq.copyAs(type()), dk, dv));
    }

    private SavedForward save(Inputs inputs, Options options) {
        return new SavedForward(planner(), inputs, where(options), Optional.empty());
    }

    private static Inputs keys(Inputs whole, long from, long to) {
        return whole.withTensors(
                whole.q(), whole.k().slice(2, from, to), whole.v().slice(2, from, to));
    }
}
