package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** The score pipeline of one head: scale, softcap, bias and ALiBi. Forward, backward and decode all use it. */
final class Scores {
    /** Below this, tanh comes from its series, whose first omitted term is then under a tenth of a float's last bit. */
    private static final float SERIES_LIMIT = 0.25f;

    private final int biasStart;
    private final int biasQueryStride;
    private final int biasKeyStride;
    private final float scale;
    private final boolean hasSoftcap;
    private final float softcap;
    private final boolean hasBias;
    private final FloatArray bias;
    private final boolean hasAlibi;
    private final float slope;
    private final int nearOffset;
    private final float farOffset;

    Scores(Spec spec, LaunchBlock launch, FloatArray bias, FloatArray numbers, BatchEntry entry, int head) {
        this.bias = bias;
        scale = numbers.get(Numbers.SCALE);
        hasSoftcap = spec.hasSoftcap;
        softcap = numbers.get(Numbers.SOFTCAP);
        hasBias = spec.hasBias;
        biasStart =
                entry.batch * launch.get(LaunchBlock.BIAS_STRIDES) + head * launch.get(LaunchBlock.BIAS_STRIDES + 1);
        biasQueryStride = launch.get(LaunchBlock.BIAS_STRIDES + 2);
        biasKeyStride = launch.get(LaunchBlock.BIAS_STRIDES + 3);
        hasAlibi = spec.hasAlibi;
        slope = numbers.get(entry.get(LaunchBlock.SLOPES) + head);
        nearOffset = entry.get(LaunchBlock.OFFSET) + entry.shift;
        farOffset = entry.get(LaunchBlock.OFFSET + 1) * (float) LaunchBlock.OFFSET_UNIT;
    }

    /** Returns the score of a pair within the sequence, given their dot product. */
    float of(float product, int query, int key) {
        float score = product * scale;
        if (hasSoftcap) {
            score = softcap * tanh(score / softcap);
        }
        if (hasBias) {
            float added = bias.get(biasAt(query, key));
            // Minus infinity hides the key, even if the product is NaN or infinite.
            score = added == Float.NEGATIVE_INFINITY ? added : score + added;
        }
        if (hasAlibi) {
            score -= slope * TornadoMath.abs((float) (nearOffset + query - key) + farOffset);
        }
        return score;
    }

    int biasAt(int query, int key) {
        return biasStart + query * biasQueryStride + key * biasKeyStride;
    }

    /** Returns the derivative of a score by its scaled product. */
    float derivative(float product) {
        float derivative = 1;
        if (hasSoftcap) {
            float tanh = tanh(product * scale / softcap);
            derivative = TornadoMath.max(1 - tanh * tanh, 0f);
        }
        return derivative;
    }

    /** The PTX back end's own tanh is good to only five digits. */
    private static float tanh(float x) {
        float square = x * x;
        float series = x + x * square * (-1f / 3 + square * (2f / 15 + square * (-17f / 315 + square * (62f / 2835))));
        float ratio = 1 - 2 / (TornadoMath.exp(2 * x) + 1);
        return square < SERIES_LIMIT * SERIES_LIMIT ? series : ratio;
    }
}
