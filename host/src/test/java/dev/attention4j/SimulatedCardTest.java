package dev.attention4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.attention4j.internal.card.Card;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.cpu.CpuBackend;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.cuda.sim.SimulatedCards;
import dev.attention4j.internal.cuda.sim.SimulatedCuda;
import dev.attention4j.internal.memory.Reclaimer;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.tensorcore.TensorCoreBackend;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The contract on a simulated card, and what only a simulator can show: waits, leaks and a second card. */
class SimulatedCardTest extends CardContract {
    private final SimulatedCuda first = new SimulatedCuda(Cards.shrunk(Cards.H100, 4));
    private final SimulatedCuda second = new SimulatedCuda(Cards.numbered(Cards.shrunk(Cards.A100, 4), 1));
    private final Planner planner = new Planner(
            List.of(new TensorCoreBackend(() -> new SimulatedCards(List.of(first, second))), new CpuBackend()));

    @Override
    protected Planner planner() {
        return planner;
    }

    @Test
    void callsOnDeviceTensorsOnlyEnqueue() {
        Inputs inputs =
                onDevice(recipe(20, 30).with(Trait.BACKWARD, Trait.KV_LENGTHS).inputs());
        Tensor token = arena.allocate(type(), 1, 1, HEAD_SIZE);
        KvCache cache = KvCache.builder(type(), 1, 1, HEAD_SIZE)
                .contiguous(1, 8)
                .options(where(Options.causal()))
                .build(planner);
        KvCache.Sequence sequence = cache.newSequence();
        long waits = first.waits();

        try (var saved = new SavedForward(planner, inputs, where(Options.causal()), Optional.empty())) {
            saved.backward(inputs.dout().orElseThrow());
            calls().merge(
                            List.of(saved.result(), calls().forward(inputs, where(Options.causal()))),
                            saved.result(),
                            Optional.of(stream.queue));
        }
        cache.append(sequence, token, token);
        cache.attend(sequence, token);

        assertThat(first.waits()).isEqualTo(waits);
    }

    @Test
    void callsRunOnTheCardThatHoldsTheirTensors() {
        Inputs host = recipe(20, 30).inputs();
        try (var other = new DeviceArena(planner, Optional.of("cuda:1"))) {
            Inputs inputs =
                    Inputs.of(other.copyOf(host.q()), other.copyOf(arena.copyOf(host.k())), other.copyOf(host.v()));
            long launches = first.launches();

            Result result = calls().forward(inputs, Options.causal());
            assertRightOnDevice(host, Options.causal(), result, Gradients.none());

            var bare = new Result(other.allocate(type(), host.q().shape()), result.lse());
            Inputs pointers = Inputs.of(pointer(inputs.q()), pointer(inputs.k()), pointer(inputs.v()));
            try (var bound = new BoundAttention(
                    planner,
                    pointers,
                    Options.causal(),
                    new Result(pointer(bare.out()), pointer(bare.lse())),
                    Gradients.none())) {
                bound.forward(0);
                assertThat(bound.plan().device().id()).isEqualTo("cuda:1");
            }
            assertRightOnDevice(host, Options.causal(), bare, Gradients.none());
            assertThat(first.launches()).isEqualTo(launches);
        }
    }

    @Test
    void anOperandOnAnotherCardIsNamed() {
        Inputs inputs = onDevice(recipe(20, 30).inputs());
        try (var other = new DeviceArena(planner, Optional.of("cuda:1"))) {
            Inputs mixed = inputs.withTensors(inputs.q(), other.copyOf(inputs.k()), inputs.v());

            assertThatIllegalArgumentException()
                    .isThrownBy(() -> calls().forward(mixed, Options.causal()))
                    .withMessageContainingAll("k lies on cuda:1", "cuda:0");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> calls().forward(inputs, Options.causal().withStream(other.newStream())))
                    .withMessageContainingAll("q lies on cuda:0", "cuda:1");
        }
    }

    @Test
    void whatIsDroppedUnclosedIsReclaimed() {
        Inputs inputs = recipe(9, 9).inputs();
        Card card = (Card) planner.place(Optional.of(deviceId()));
        Runnable drop = () -> {
            DeviceArena dropped = newArena();
            DeviceStream own = dropped.newStream();
            Tensor tensor = dropped.allocate(DataType.FLOAT32, 1000);
            own.capture(() -> own.copy(dropped.allocatePinned(DataType.FLOAT32, 1000), tensor));
            Options options = Options.causal().withDevice(deviceId());
            KvCache.builder(type(), 1, 1, HEAD_SIZE)
                    .contiguous(1, 8)
                    .options(options)
                    .build(planner);
            new PreparedAttention(planner, inputs, options, Set.of()).upload(inputs);
        };
        long free = card.freeBytes();
        int streams = first.openStreams();

        drop.run();
        assertThat(card.freeBytes()).isLessThan(free);
        for (int n = 0; n < 20 && (card.freeBytes() < free || first.openStreams() > streams); n++) {
            Reclaimer.collect();
        }

        assertThat(card.freeBytes()).isEqualTo(free);
        assertThat(first.openStreams()).isEqualTo(streams);
    }

    private static Tensor pointer(Tensor tensor) {
        return Tensor.onDevice(tensor.type(), tensor.origin(), tensor.shape());
    }
}
