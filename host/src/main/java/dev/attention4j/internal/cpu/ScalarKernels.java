package dev.attention4j.internal.cpu;

import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Dropout;
import java.util.Arrays;

/** The kernels in plain Java, for a JVM without the Vector API. */
final class ScalarKernels implements Kernels {
    private static final int LINE = 8;

    @Override
    public int line() {
        return LINE;
    }

    @Override
    public int blockRows() {
        return 1;
    }

    @Override
    public int lanes() {
        return 1;
    }

    @Override
    public void widenBfloat16(short[] halves, float[] floats, int count) {
        for (int n = 0; n < count; n++) {
            floats[n] = Elements.fromBfloat16(halves[n]);
        }
    }

    @Override
    public void interleave(float[] from, float[] to, int length) {
        for (int n = 0; n < length / 2; n++) {
            to[2 * n] = from[n];
            to[2 * n + 1] = from[length / 2 + n];
        }
    }

    @Override
    public void deinterleave(float[] from, float[] to, int length) {
        for (int n = 0; n < length / 2; n++) {
            to[n] = from[2 * n];
            to[length / 2 + n] = from[2 * n + 1];
        }
    }

    @Override
    public void multiply(Matrix a, Matrix b, Matrix c) {
        for (int row = 0; row < a.rows; row++) {
            Arrays.fill(c.values, c.at(row, 0), c.at(row, b.columns), 0);
        }
        multiplyAdd(a, b, c);
    }

    @Override
    public void multiplyAdd(Matrix a, Matrix b, Matrix c) {
        for (int column = 0; column < b.columns; column += LINE) {
            for (int row = 0; row < a.rows; row++) {
                addLine(a, b, c, row, column);
            }
        }
    }

    /** Keeps eight sums in registers, so that no addition waits for the one before. */
    private static void addLine(Matrix a, Matrix b, Matrix c, int row, int column) {
        float[] left = a.values, right = b.values, sums = c.values;
        int aAt = a.at(row, 0), aStep = a.columnStep, bAt = b.at(0, column), bStep = b.rowStep;
        float s0 = 0, s1 = 0, s2 = 0, s3 = 0, s4 = 0, s5 = 0, s6 = 0, s7 = 0;
        for (int k = a.columns; k > 0; k--, aAt += aStep, bAt += bStep) {
            float factor = left[aAt];
            s0 += factor * right[bAt];
            s1 += factor * right[bAt + 1];
            s2 += factor * right[bAt + 2];
            s3 += factor * right[bAt + 3];
            s4 += factor * right[bAt + 4];
            s5 += factor * right[bAt + 5];
            s6 += factor * right[bAt + 6];
            s7 += factor * right[bAt + 7];
        }
        int at = c.at(row, column);
        sums[at] += s0;
        sums[at + 1] += s1;
        sums[at + 2] += s2;
        sums[at + 3] += s3;
        sums[at + 4] += s4;
        sums[at + 5] += s5;
        sums[at + 6] += s6;
        sums[at + 7] += s7;
    }

    @Override
    public void dots(Matrix keys, Matrix rows, float[] products) {
        for (int key = 0; key < keys.rows; key++) {
            float s0 = 0, s1 = 0, s2 = 0, s3 = 0;
            for (int d = 0; d < keys.columns; d++) {
                float k = keys.get(key, d);
                s0 += k * rows.get(0, d);
                s1 += k * rows.get(1, d);
                s2 += k * rows.get(2, d);
                s3 += k * rows.get(3, d);
            }
            products[key * DOT_ROWS] = s0;
            products[key * DOT_ROWS + 1] = s1;
            products[key * DOT_ROWS + 2] = s2;
            products[key * DOT_ROWS + 3] = s3;
        }
    }

    @Override
    public void softcap(Lines scores, float cap) {
        float[] s = scores.values();
        for (int at = 0; at < scores.end(); at++) {
            s[at] = (float) (cap * Math.tanh((double) s[at] / cap));
        }
    }

    @Override
    public void softcapGradient(Lines gradients, float[] capped, float cap) {
        for (int at = 0; at < gradients.end(); at++) {
            float tanh = capped[at] / cap;
            gradients.values()[at] *= 1 - tanh * tanh;
        }
    }

    @Override
    public void addBias(Lines scores, float[] terms) {
        for (int at = 0; at < scores.end(); at++) {
            scores.values()[at] = terms[at] == Float.NEGATIVE_INFINITY ? terms[at] : scores.values()[at] + terms[at];
        }
    }

    @Override
    public void subtractDistance(Lines scores, float[] slope, float[] distance) {
        for (int at = 0; at < scores.end(); at++) {
            int key = at / LINE * LINE / scores.width();
            scores.values()[at] -= slope[at % LINE] * Math.abs(distance[at % LINE] - key);
        }
    }

    @Override
    public void hide(Lines scores, int firstKey, int[] bits) {
        int end = Math.min((firstKey + Integer.SIZE) * scores.width(), scores.end());
        for (int at = firstKey * scores.width(); at < end; at++) {
            int bit = at / LINE * LINE / scores.width() - firstKey;
            if ((bits[at % LINE] >>> bit & 1) == 0) {
                scores.values()[at] = Float.NEGATIVE_INFINITY;
            }
        }
    }

    @Override
    public void maximize(Lines scores, float[] max) {
        for (int at = 0; at < scores.end(); at++) {
            max[at % LINE] = Math.max(max[at % LINE], scores.values()[at]);
        }
    }

    @Override
    public void exponentiate(Lines scores, float[] shift, float[] sum) {
        float[] s = scores.values();
        for (int lane = 0; lane < LINE; lane++) {
            float total = 0;
            for (int at = lane; at < scores.end(); at += LINE) {
                s[at] = (float) Math.exp(s[at] - shift[lane]);
                total += s[at];
            }
            sum[lane] += total;
        }
    }

    @Override
    public void scale(float[] values, float[] factor) {
        for (int at = 0; at < values.length; at++) {
            values[at] *= factor[at % LINE];
        }
    }

    @Override
    public void drop(Lines values, Dropout dropout, long[] rowKeys, long firstKey) {
        float boost = dropout.boost();
        for (int at = 0; at < values.end(); at++) {
            values.values()[at] *= dropout.keeps(rowKeys[at % LINE], firstKey + at / values.width()) ? boost : 0;
        }
    }

    @Override
    public void softmaxGradient(Lines gradients, float[] weights, float[] delta) {
        float[] g = gradients.values();
        for (int at = 0; at < gradients.end(); at++) {
            g[at] = weights[at] * (g[at] - delta[at % LINE]);
        }
    }
}
