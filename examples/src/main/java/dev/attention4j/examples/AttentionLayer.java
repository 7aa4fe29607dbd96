package dev.attention4j.examples;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Layout;
import dev.attention4j.Options;
import dev.attention4j.Plan;
import dev.attention4j.PreparedAttention;
import dev.attention4j.Tensor;
import java.util.Set;
import java.util.random.RandomGenerator;

/** Causal multi-head self-attention with its four projections, on {@code [batch, length, width]} arrays. */
final class AttentionLayer implements AutoCloseable {
    private static final int HEADS = 2;
    private static final int HEAD_SIZE = 16;

    private final Linear toQueries;
    private final Linear toKeys;
    private final Linear toValues;
    private final Linear toOutput;
    private final Tensor like;
    private final PreparedAttention attention;

    AttentionLayer(int batch, int length, int width, Engine engine, RandomGenerator random) {
        toQueries = new Linear(width, HEADS * HEAD_SIZE, random);
        toKeys = new Linear(width, HEADS * HEAD_SIZE, random);
        toValues = new Linear(width, HEADS * HEAD_SIZE, random);
        toOutput = new Linear(HEADS * HEAD_SIZE, width, random);
        DataType type = engine == Engine.TENSOR_CORE ? DataType.BFLOAT16 : DataType.FLOAT32;
        // A projection's rows are already in layout BSHD, so nothing is transposed.
        like = Tensor.placeholder(type, batch, length, HEADS, HEAD_SIZE);
        attention = Attention.prepare(
                Inputs.of(like, like, like),
                Options.causal().withLayout(Layout.BSHD).withEngine(engine),
                Set.of(Gradient.Q, Gradient.K, Gradient.V));
    }

    Plan plan() {
        return attention.plan();
    }

    float[] forward(float[] x) {
        attention.upload(Inputs.of(heads(toQueries.forward(x)), heads(toKeys.forward(x)), heads(toValues.forward(x))));
        attention.forward();
        return toOutput.forward(attention.download().out().toFloatArray());
    }

    /** Improves the projections, given the gradient of the loss by the last output. */
    void learn(float[] dy) {
        attention.uploadDout(heads(toOutput.learn(dy)));
        attention.backward();
        Gradients gradients = attention.downloadGradients();
        toQueries.learn(gradients.get(Gradient.Q).toFloatArray());
        toKeys.learn(gradients.get(Gradient.K).toFloatArray());
        toValues.learn(gradients.get(Gradient.V).toFloatArray());
    }

    @Override
    public void close() {
        attention.close();
    }

    private Tensor heads(float[] rows) {
        return Tensor.of(rows, like.shape()).copyAs(like.type());
    }
}
