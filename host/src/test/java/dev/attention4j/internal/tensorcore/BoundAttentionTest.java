package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.MASK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.attention4j.BoundAttention;
import dev.attention4j.BoundCalls;
import dev.attention4j.Gradient;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Finding;
import dev.attention4j.internal.check.Judge;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.cuda.Context;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Slot;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The public face of calls on a caller's device memory, on a simulated card. */
class BoundAttentionTest {
    private static final Options OPTIONS = Options.causal().withDropout(0.25, 1);

    private final Simulation simulation = Simulation.of(Cards.shrunk(Cards.A100, 4));
    private final Context context =
            simulation.cuda().primaryContext(simulation.cuda().devices().getFirst());
    private final Inputs host =
            Recipe.of(FLOAT16, 20, 70, 16).heads(2, 2, 1).with(BACKWARD).inputs();
    private final Inputs device = Inputs.of(
                    copied(host.q()).onDevice(),
                    copied(host.k()).onDevice(),
                    copied(host.v()).onDevice())
            .withDout(copied(host.dout().orElseThrow()).onDevice());
    private final Placement out = placed(host.q());
    private final Placement lse = placed(Tensor.placeholder(FLOAT32, 2, 2, 20, 1));
    private final Placement dq = placed(host.q());
    private final Result result = new Result(out.onDevice(), lse.onDevice().select(3, 0));
    private final Gradients gradients = Gradients.none().with(Gradient.Q, dq.onDevice());

    @Test
    void followsNewLengthsAndSeeds() {
        Tensor lengths = Tensor.of(new int[] {33, 65}, 2);
        try (BoundAttention call = bind(device.withKvLengths(Tensor.of(new int[] {70, 70}, 2)))) {
            call.reseed(7);
            call.rebind(device.withKvLengths(lengths), result, gradients);
            assertRuns(call, host.withKvLengths(lengths), OPTIONS.withDropout(0.25, 7));
        }
    }

    @Test
    void readsTheMaskOnEachCallUntilItIsKept() {
        Inputs masked = Recipe.of(FLOAT16, 20, 70, 16).heads(2, 2, 1).with(MASK).inputs();
        Tensor first = Call.of(masked, OPTIONS, Set.of()).problem().tensor(Slot.MASK);
        Tensor second = first.slice(2, 19, 20).broadcastTo(first.shape());
        Placement mask = copied(first);
        try (BoundAttention call = bind(device.withMask(mask.onDevice()))) {
            assertRuns(call, host.withMask(first), OPTIONS);
            mask.write(second);
            assertRuns(call, host.withMask(second), OPTIONS);
            call.keepMask(0);
            mask.write(first);
            assertRuns(call, host.withMask(second), OPTIONS);
        }
    }

    @Test
    void namesEachMisuse() {
        BoundAttention call = bind(device);
        assertThatIllegalStateException().isThrownBy(() -> call.backward(0)).withMessageContaining("forward before");
        assertThatIllegalStateException().isThrownBy(() -> call.keepMask(0)).withMessageContaining("no mask tensor");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> call.rebind(device, result))
                .withMessageContaining("were bound");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> call.rebind(host, result, gradients))
                .withMessageContaining("on the device");
        assertRuns(call, host, OPTIONS);
        call.close();
        assertThatIllegalStateException().isThrownBy(() -> call.forward(0)).withMessageContaining("closed");
    }

    private BoundAttention bind(Inputs inputs) {
        return BoundCalls.bind(simulation.planner(), inputs, OPTIONS, result, gradients);
    }

    private void assertRuns(BoundAttention call, Inputs inputs, Options options) {
        call.forward(0);
        call.backward(0);
        Call expected = Call.of(inputs, options, gradients.present());
        var outputs = expected.targets(
                new Result(out.read(), lse.read().select(3, 0)),
                Gradients.none().with(Gradient.Q, dq.read()));
        assertThat(new Judge(expected.problem()).judge(outputs)).hasSize(3).allMatch(Finding::isRight);
    }

    private Placement placed(Tensor like) {
        return Placement.of(context, like, new Placement.Layout(0, 1));
    }

    private Placement copied(Tensor values) {
        Placement placement = placed(values);
        placement.write(values);
        return placement;
    }
}
