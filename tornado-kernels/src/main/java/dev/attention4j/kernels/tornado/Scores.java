package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/**
 * The score pipeline of one head: the scale, the bias and the {@link ScoreSteps}. Forward, backward and decode all use it.
 * Its methods take a pair within the sequence, and their dot product.
 */
final class Scores {
    final boolean hasProgram;

    private final int biasStart;
    private final int biasQueryStride;
    private final int biasKeyStride;
    private final float scale;
    private final boolean hasBias;
    private final FloatArray bias;
    private final ScoreLeaves leaves;
    private final ScoreSteps steps;

    Scores(Spec spec, Operands operands, BatchEntry entry, int head) {
        LaunchBlock launch = operands.launch;
        bias = operands.bias;
        scale = operands.numbers.get(Numbers.SCALE);
        hasProgram = spec.hasProgram;
        hasBias = spec.hasBias;
        biasStart =
                entry.batch * launch.get(LaunchBlock.BIAS_STRIDES) + head * launch.get(LaunchBlock.BIAS_STRIDES + 1);
        biasQueryStride = launch.get(LaunchBlock.BIAS_STRIDES + 2);
        biasKeyStride = launch.get(LaunchBlock.BIAS_STRIDES + 3);
        leaves = new ScoreLeaves(operands, entry, head);
        steps = new ScoreSteps(leaves);
    }

    float of(float product, int query, int key) {
        float added = added(query, key);
        float score = steps.value(leaves, product * scale, added, query, key);
        // Minus infinity hides the key, even if the product is NaN or infinite.
        return added == Float.NEGATIVE_INFINITY ? added : score;
    }

    /** Returns the derivative of a score by its scaled product. */
    float byScore(float product, int query, int key) {
        return steps.byScore(leaves, product * scale, added(query, key), query, key);
    }

    float byBias(float product, int query, int key) {
        return steps.byBias(leaves, product * scale, added(query, key), query, key);
    }

    int terms() {
        return steps.terms();
    }

    int index(int term, float product, int query, int key) {
        return steps.index(leaves, product * scale, added(query, key), query, key, term);
    }

    float partial(int term, float product, int query, int key) {
        return steps.partial(leaves, product * scale, added(query, key), query, key, term);
    }

    int biasAt(int query, int key) {
        return biasStart + query * biasQueryStride + key * biasKeyStride;
    }

    /** Compilers drop the addition of a negative zero, but not that of a positive one. */
    private float added(int query, int key) {
        return hasBias ? bias.get(biasAt(query, key)) : -0f;
    }
}
