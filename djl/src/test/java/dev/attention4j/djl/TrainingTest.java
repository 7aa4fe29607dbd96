package dev.attention4j.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.training.EasyTrain;
import ai.djl.training.ParameterStore;
import ai.djl.training.dataset.ArrayDataset;
import dev.attention4j.Options;
import dev.attention4j.djl.Transformer.Kind;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@OnPyTorch
class TrainingTest {
    private static final Shape TOKENS = new Shape(2, 37, 24);

    @AutoClose
    private final NDManager manager = NDManager.newBaseManager();

    private final ParameterStore store = new ParameterStore(manager, false);

    @ParameterizedTest
    @EnumSource(names = {"OURS", "OURS_WITH_CUTS"})
    void aTransformerHasTheLossCurveOfDjlsAttention(Kind kind) {
        float[] expected = curve(Kind.DJL);
        float[] actual = curve(kind);

        assertThat(expected[expected.length - 1]).isLessThan(expected[0] / 2);
        for (int step = 0; step < expected.length; step++) {
            assertThat(actual[step]).as("step %d", step).isCloseTo(expected[step], within(2e-6f * expected[step]));
        }
    }

    @Test
    void easyTrainEndsWithTheWeightsOfDjlsAttention() throws Exception {
        NDArray tokens = manager.randomNormal(new Shape(6, 19, 24));
        var data = new ArrayDataset.Builder()
                .setData(tokens)
                .optLabels(tokens.flip(1))
                .setSampling(2, false)
                .build();
        try (var djl = Transformer.of(Kind.DJL, 24, 3);
                var ours = Transformer.of(Kind.OURS, 24, 3)) {
            EasyTrain.fit(djl.trainer(), 2, data, data);
            EasyTrain.fit(ours.trainer(), 2, data, data);

            var expected = djl.model().getBlock().getParameters();
            var actual = ours.model().getBlock().getParameters();
            assertThat(actual.size()).isEqualTo(expected.size());
            for (int n = 0; n < expected.size(); n++) {
                assertThat(actual.valueAt(n).getArray().toFloatArray())
                        .as(actual.keyAt(n))
                        .containsExactly(expected.valueAt(n).getArray().toFloatArray(), within(1e-5f));
            }
        }
    }

    @Test
    void theBlockReadsDjlsParametersAndTakesItsInputs() throws Exception {
        Block djl = Transformer.djl(24, 3);
        djl.initialize(manager, DataType.FLOAT32, TOKENS);
        var file = new ByteArrayOutputStream();
        djl.saveParameters(new DataOutputStream(file));
        Block ours = new MultiHeadAttention(24, 3, Options.defaults());
        ours.loadParameters(manager, new DataInputStream(new ByteArrayInputStream(file.toByteArray())));
        NDArray x = manager.randomNormal(TOKENS);
        NDArray queries = manager.randomNormal(new Shape(2, 5, 24));
        NDArray padding =
                manager.arange(37).lt(manager.create(new int[][] {{30}, {9}})).toType(DataType.INT64, true);
        NDArray mask = padding.expandDims(1).repeat(1, 37);

        for (NDList inputs : List.of(
                new NDList(x),
                new NDList(x, mask),
                new NDList(x, queries, x.neg()),
                new NDList(x, queries, x.neg(), manager.randomNormal(new Shape(2, 1, 5, 37))))) {
            assertThat(infer(ours, inputs)).containsExactly(infer(djl, inputs), within(1e-5f));
        }
        assertThat(infer(ours, new NDList(x, padding))).isEqualTo(infer(ours, new NDList(x, mask)));
    }

    @Test
    void dropoutChangesFromCallToCallAndOnlyInTraining() {
        Block block = new MultiHeadAttention(24, 3, Options.causal().withDropout(0.5, 0));
        block.initialize(manager, DataType.FLOAT32, TOKENS);
        var x = new NDList(manager.randomNormal(TOKENS));

        assertThat(infer(block, x)).isEqualTo(infer(block, x));
        try (var _ = AttentionCollector.open()) {
            assertThat(block.forward(store, x, true).head().toFloatArray())
                    .isNotEqualTo(block.forward(store, x, true).head().toFloatArray());
        }
    }

    @Test
    void djlsOwnCollectorIsAnErrorAndNotALostGradient() {
        Block block = new MultiHeadAttention(24, 3, Options.defaults());
        try (var _ = manager.getEngine().newGradientCollector()) {
            assertThatThrownBy(() -> block.forward(store, new NDList(manager.ones(TOKENS)), true))
                    .isInstanceOf(IllegalStateException.class)
                    .hasMessageContaining("AttentionTrainer");
        }
    }

    private float[] infer(Block block, NDList inputs) {
        return block.forward(store, inputs, false).head().toFloatArray();
    }

    private static float[] curve(Kind kind) {
        try (var transformer = Transformer.of(kind, 24, 3)) {
            float[] losses = new float[30];
            for (int step = 0; step < losses.length; step++) {
                losses[step] = transformer.step(TOKENS);
            }
            return losses;
        }
    }
}
