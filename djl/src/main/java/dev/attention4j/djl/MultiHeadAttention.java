package dev.attention4j.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractBlock;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.Dropout;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;
import ai.djl.util.RandomUtils;
import dev.attention4j.Layout;
import dev.attention4j.Options;
import java.util.ArrayList;
import java.util.List;

/**
 * Multi-head attention with its four projections. It has the inputs and the parameters of DJL's {@code
 * ScaledDotProductAttentionBlock}, and reads and writes the same parameter files.
 *
 * <p>It takes {@code (x)} or {@code (keys, queries, values)}, each {@code [batch, length, embeddingSize]}, and then
 * perhaps a mask. In a mask of {@code [batch, keys]} or {@code [batch, queries, keys]}, not 0 means attend. One with
 * four axes is that of {@link NDAttention}.
 */
public final class MultiHeadAttention extends AbstractBlock {
    private final int embeddingSize;
    private final int heads;
    private final Options options;
    private final Linear key;
    private final Linear query;
    private final Linear value;
    private final Linear result;

    /**
     * Makes a block whose parameters are not yet initialised.
     *
     * @param options their layout does not count; their dropout applies in training, with seeds from DJL's generator
     */
    public MultiHeadAttention(int embeddingSize, int heads, Options options) {
        super((byte) 1);
        if (heads < 1 || embeddingSize < 1 || embeddingSize % heads != 0) {
            throw new IllegalArgumentException(
                    "the embedding size must be a positive multiple of the heads, but they are " + embeddingSize
                            + " and " + heads);
        }
        this.embeddingSize = embeddingSize;
        this.heads = heads;
        this.options = options.withLayout(Layout.BSHD);
        key = addProjection("keyProjection");
        query = addProjection("queryProjection");
        value = addProjection("valueProjection");
        result = addProjection("resultProjection");
        // It never runs, but parameter files have an entry for it.
        addChildBlock("probabilityDropout", Dropout.builder().build());
    }

    @Override
    public Shape[] getOutputShapes(Shape[] inputShapes) {
        return new Shape[] {inputShapes[isSelfAttention(inputShapes.length) ? 0 : 1]};
    }

    @Override
    protected void initializeChildBlocks(NDManager manager, DataType dataType, Shape... inputShapes) {
        children.values().forEach(child -> child.initialize(manager, dataType, new Shape(-1, embeddingSize)));
    }

    @Override
    protected NDList forwardInternal(
            ParameterStore store, NDList inputs, boolean training, PairList<String, Object> params) {
        boolean self = isSelfAttention(inputs.size());
        NDArray queries = inputs.get(self ? 0 : 1);
        List<NDArray> arrays = new ArrayList<>(List.of(
                project(query, store, queries, training),
                project(key, store, inputs.get(0), training),
                project(value, store, inputs.get(self ? 0 : 2), training)));
        if (inputs.size() % 2 == 0) {
            arrays.add(forEachHead(inputs.getLast()));
        }
        Options now = training && options.dropout() > 0
                ? options.withDropout(options.dropout(), RandomUtils.RANDOM.nextLong())
                : options.withDropout(0, 0);
        NDArray out = NDAttention.run(arrays, now, training);
        return result.forward(store, new NDList(out.reshape(queries.getShape())), training);
    }

    private NDArray project(Linear projection, ParameterStore store, NDArray tokens, boolean training) {
        Shape shape = tokens.getShape();
        if (shape.dimension() != 3 || shape.get(2) != embeddingSize) {
            throw new IllegalArgumentException(
                    "an input must be (batch, length, " + embeddingSize + "), but is " + shape);
        }
        return projection
                .forward(store, new NDList(tokens), training)
                .head()
                .reshape(shape.get(0), shape.get(1), heads, embeddingSize / heads);
    }

    private Linear addProjection(String name) {
        return addChildBlock(name, Linear.builder().setUnits(embeddingSize).build());
    }

    private static NDArray forEachHead(NDArray mask) {
        return switch (mask.getShape().dimension()) {
            case 2 -> mask.neq(0).expandDims(1).expandDims(1);
            case 3 -> mask.neq(0).expandDims(1);
            case 4 -> mask;
            default -> throw new IllegalArgumentException("a mask must have 2 to 4 axes, but is " + mask.getShape());
        };
    }

    private static boolean isSelfAttention(int inputs) {
        if (inputs < 1 || inputs > 4) {
            throw new IllegalArgumentException(
                    "it takes (x) or (keys, queries, values), and perhaps a mask, but has " + inputs + " inputs");
        }
        return inputs < 3;
    }
}
