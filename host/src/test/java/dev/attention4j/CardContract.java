package dev.attention4j;

import static dev.attention4j.internal.check.Trait.BACKWARD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.problem.Outputs;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a card adds to {@link DeviceContract}. The simulator, or else compute-sanitizer, reports a stray access. */
abstract class CardContract extends DeviceContract {
    private static final long[] WILD = {Integer.MAX_VALUE, -7, 1000, Integer.MIN_VALUE, 3, 1L << 40, 0, Long.MIN_VALUE};

    @Override
    final String deviceId() {
        return "cuda:0";
    }

    @ParameterizedTest
    @EnumSource(names = {"KV_LENGTHS", "PACKED", "PAGED", "PACKED_QUERIES"})
    void wildLengthsAndPagesKeepKernelsInsideTheirTensors(Trait trait) {
        Recipe forward = recipe(20, 30).heads(3, 2, 1).with(trait, Trait.CAUSAL, Trait.KEY_BIAS);
        Recipe recipe =
                trait == Trait.PAGED || trait == Trait.PACKED_QUERIES ? forward.pagesOf(8) : forward.with(BACKWARD);
        Inputs host = recipe.inputs();
        Inputs inputs = onDevice(host);
        Result result = resultFor(inputs);
        Gradients gradients = recipe.has(BACKWARD) ? gradientsFor(inputs) : Gradients.none();
        Options options = where(recipe.options()).withLongestSequence(20, 30);
        DeviceGraph graph =
                stream.capture(() -> calls().run(inputs, options, gradients.present(), Outputs.of(result, gradients)));
        List<Tensor> tables = tables(inputs);

        for (int shift = 0; shift < 4; shift++) {
            for (int n = 0; n < tables.size(); n++) {
                stream.copy(wild(tables.get(n), shift + n), tables.get(n));
            }
            graph.replay();
        }
        for (int n = 0; n < tables.size(); n++) {
            stream.copy(tables(host).get(n), tables.get(n));
        }
        graph.replay();

        assertRightOnDevice(host, recipe.options(), result, gradients);
    }

    @Test
    void aTensorKnowsItsCardAndACallWithNoStreamRunsThere() {
        Inputs host = recipe(20, 30).inputs();

        Result result = calls().forward(onDevice(host), Options.causal());

        assertThat(result.out().device()).contains(arena.device());
        assertRightOnDevice(host, Options.causal(), result, Gradients.none());
    }

    @Test
    void aCaptureRefusesTensorsOnTheHost() {
        Inputs host = recipe(20, 30).inputs();

        assertThatIllegalStateException()
                .isThrownBy(() -> stream.capture(() -> calls().forward(host, where(Options.causal()))))
                .withMessageContaining("in a capture q must lie on the card");
    }

    private static List<Tensor> tables(Inputs inputs) {
        return Stream.of(inputs.kvLengths(), inputs.qOffsets(), inputs.kvOffsets(), inputs.pageTable())
                .flatMap(Optional::stream)
                .toList();
    }

    private static Tensor wild(Tensor like, int shift) {
        LongStream values = LongStream.range(0, like.elements()).map(n -> WILD[(int) ((n + 2L * shift) % WILD.length)]);
        return like.type() == DataType.INT64
                ? Tensor.of(values.toArray(), like.shape())
                : Tensor.of(values.mapToInt(value -> (int) value).toArray(), like.shape());
    }
}
