package dev.attention4j;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.attention4j.internal.problem.Outputs;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The part of {@link DeviceContract} about memory, copies and streams. */
abstract class DeviceMemoryContract extends DeviceFixture {
    enum Where {
        ORDINARY,
        PINNED,
        DEVICE
    }

    @Test
    void newTensorsHoldZeros() {
        assertThat(arena.allocate(FLOAT16, 3, 5).toFloatArray()).hasSize(15).containsOnly(0);
        assertThat(arena.allocatePinned(INT32, 7).toFloatArray()).hasSize(7).containsOnly(0);
        assertThat(arena.allocate(FLOAT32, 2, 0).toFloatArray()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "FLOAT32, FLOAT32",
        "FLOAT16, FLOAT16",
        "FLOAT32, BFLOAT16",
        "BFLOAT16, FLOAT16",
        "INT64, INT32",
        "BOOL, BOOL"
    })
    void copiesBetweenAnyTwoPlacesWithAnyStrides(DataType from, DataType to) {
        List<UnaryOperator<Tensor>> views = List.of(
                all -> all,
                all -> all.transpose(0, 1),
                all -> all.slice(2, 1, 6),
                all -> all.select(2, 3),
                all -> all.reshape(2, 2, 2, 2, 2, 4)
                        .transpose(0, 5)
                        .transpose(1, 4)
                        .transpose(2, 3));
        Tensor values = counting(from, 4, 4, 8);
        for (Where source : Where.values()) {
            for (Where target : Where.values()) {
                Tensor original = allocate(source, from, values.shape());
                original.copyFrom(values);
                for (UnaryOperator<Tensor> view : views) {
                    Tensor gathered = allocate(target, to, view.apply(values).shape());
                    Tensor scattered = allocate(source, to, values.shape());
                    Tensor expected = Tensor.allocate(to, values.shape());
                    view.apply(expected).copyFrom(view.apply(values));

                    stream.copy(view.apply(original), gathered);
                    stream.copy(gathered, view.apply(scattered));
                    stream.synchronize();

                    assertThat(scattered.toFloatArray())
                            .as("%s to %s and back", source, target)
                            .isEqualTo(expected.toFloatArray());
                }
            }
        }
    }

    @Test
    void aCopyMayOverlapItselfAndBroadcasts() {
        Tensor row = arena.copyOf(Tensor.of(new float[] {1, 2, 3, 4}));
        Tensor rows = arena.allocate(BFLOAT16, 2, 4);

        stream.copy(row.slice(0, 0, 3), row.slice(0, 1, 4));
        stream.copy(row, rows);
        rows.set(9, 1, 3);

        assertThat(rows.toFloatArray()).containsExactly(1, 1, 2, 3, 1, 1, 2, 9);
    }

    @Test
    void ordinaryMemoryMayChangeAsSoonAsItsCopyReturns() {
        float[] values = {1, 2};
        Tensor copy = arena.allocate(FLOAT32, 2);

        stream.copy(Tensor.of(values), copy);
        values[0] = 7;

        assertThat(copy.toFloatArray()).containsExactly(1, 2);
    }

    @Test
    void aStreamWaitsForAnother() {
        Tensor first = arena.copyOf(Tensor.of(new float[] {5}));
        Tensor second = arena.allocate(FLOAT32, 1);
        float[] last = new float[1];
        DeviceStream other = arena.newStream();

        other.copy(first, second);
        stream.waitFor(other);
        stream.copy(second, Tensor.of(last));

        assertThat(last).containsExactly(5);
    }

    @Test
    void whatAClosedArenaOwnedIsRefused() {
        Inputs inputs = onDevice(recipe(3, 5).inputs());
        DeviceArena other = newArena();
        Tensor freed = other.copyOf(inputs.q());
        Tensor pinned = other.allocatePinned(FLOAT32, 1);
        DeviceStream gone = other.newStream();
        DeviceGraph graph = stream.capture(() -> stream.copy(inputs.q(), freed));
        other.close();

        List<Runnable> uses = List.of(
                freed::toFloatArray,
                () -> stream.copy(pinned, inputs.q()),
                () -> calls().forward(inputs.withTensors(freed, inputs.k(), inputs.v()), where(Options.defaults())),
                () -> calls().run(inputs, where(Options.defaults()), Set.of(), Outputs.of(freed)),
                () -> calls().forward(inputs, where(Options.defaults()).withStream(gone)),
                graph::replay,
                () -> other.allocate(FLOAT32, 1));
        assertThat(uses)
                .allSatisfy(use ->
                        assertThatIllegalStateException().isThrownBy(use::run).withMessageContaining("closed"));
    }

    @Test
    void memoryThatRunsOutIsNamedAndLeavesTheArenaUsable() {
        assertThatExceptionOfType(AttentionException.class)
                .isThrownBy(() -> arena.allocate(FLOAT32, 1L << 40))
                .withMessageContaining((4L << 40) + " bytes");

        assertThat(arena.allocate(FLOAT32, 1).toFloatArray()).containsExactly(0);
    }

    @Test
    void aCaptureThatWaitsFailsAndLeavesTheStreamUsable() {
        Tensor one = arena.copyOf(Tensor.of(new float[] {1}));
        Tensor other = arena.allocate(FLOAT32, 1);

        assertThatIllegalStateException()
                .isThrownBy(() -> stream.capture(() -> {
                    stream.copy(one, other);
                    stream.synchronize();
                }))
                .withMessageContaining("in a capture");
        assertThat(other.toFloatArray()).containsExactly(0);
        stream.copy(one, other);
        assertThat(other.toFloatArray()).containsExactly(1);
    }

    private Tensor allocate(Where where, DataType type, long... shape) {
        return switch (where) {
            case ORDINARY -> Tensor.allocate(type, shape);
            case PINNED -> arena.allocatePinned(type, shape);
            case DEVICE -> arena.allocate(type, shape);
        };
    }
}
