package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.Exponential.C0;
import static dev.attention4j.internal.cpu.Exponential.C1;
import static dev.attention4j.internal.cpu.Exponential.C2;
import static dev.attention4j.internal.cpu.Exponential.C3;
import static dev.attention4j.internal.cpu.Exponential.C4;
import static dev.attention4j.internal.cpu.Exponential.C5;
import static dev.attention4j.internal.cpu.Exponential.FRACTION_BITS;
import static dev.attention4j.internal.cpu.Exponential.LOG2_E;
import static dev.attention4j.internal.cpu.Exponential.LOWEST_ARGUMENT;
import static dev.attention4j.internal.cpu.Exponential.ROUNDER;

import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.memory.Float8;
import dev.attention4j.internal.problem.Dropout;
import java.util.Arrays;

/**
 * The kernels in plain Java. In a JVM that has the vector form, they give its bits: they take its lines, and make its
 * operations in its order.
 */
final class ScalarKernels implements Kernels {
    private static final boolean FUSED = KernelChoice.LANES > 1;
    private static final int LANES = FUSED ? KernelChoice.LANES : 4;
    private static final int LINE = 2 * LANES;

    /** The columns of a product that stay in registers together. */
    private static final int BLOCK = 8;

    /** The f16 of each e4m3 code. */
    private static final short[] FLOAT8 = new short[1 << Byte.SIZE];

    static {
        for (int code = 0; code < FLOAT8.length; code++) {
            FLOAT8[code] = Float.floatToFloat16(Float8.widen((byte) code) / FLOAT8_UNIT);
        }
    }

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
    public void widenInt8(byte[] codes, float[] floats, int count) {
        for (int n = 0; n < count; n++) {
            floats[n] = codes[n];
        }
    }

    @Override
    public void widenFloat8(byte[] codes, short[] halves, int count) {
        for (int n = 0; n < count; n++) {
            halves[n] = FLOAT8[codes[n] & 0xFF];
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
            Arrays.fill(c.values, c.at(row, 0), c.at(row, Matrix.pitch(b.columns)), 0);
        }
        multiplyAdd(a, b, c);
    }

    @Override
    public void multiplyAdd(Matrix a, Matrix b, Matrix c) {
        for (int column = 0, end = Matrix.pitch(b.columns); column < end; column += BLOCK) {
            for (int row = 0; row < a.rows; row++) {
                addBlock(a, b, c, row, column);
            }
        }
    }

    /** Keeps eight sums in registers, so that no addition waits for the one before. */
    private static void addBlock(Matrix a, Matrix b, Matrix c, int row, int column) {
        float[] left = a.values, right = b.values, sums = c.values;
        int aAt = a.at(row, 0), aStep = a.columnStep, bAt = b.at(0, column), bStep = b.rowStep;
        float s0 = 0, s1 = 0, s2 = 0, s3 = 0, s4 = 0, s5 = 0, s6 = 0, s7 = 0;
        for (int k = a.columns; k > 0; k--, aAt += aStep, bAt += bStep) {
            float factor = left[aAt];
            s0 = fma(factor, right[bAt], s0);
            s1 = fma(factor, right[bAt + 1], s1);
            s2 = fma(factor, right[bAt + 2], s2);
            s3 = fma(factor, right[bAt + 3], s3);
            s4 = fma(factor, right[bAt + 4], s4);
            s5 = fma(factor, right[bAt + 5], s5);
            s6 = fma(factor, right[bAt + 6], s6);
            s7 = fma(factor, right[bAt + 7], s7);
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
            for (int lane = 0; lane < LANES; lane++) {
                storeTerms(keys, key, lane, rows, products);
            }
        }
        for (int terms = LANES / 2; terms > 0; terms /= 2) {
            for (int to = 0, end = keys.rows * DOT_ROWS * terms; to < end; to++) {
                products[to] = products[2 * to] + products[2 * to + 1];
            }
        }
    }

    /** Stores one lane's part in each of a key's four products. */
    private static void storeTerms(Matrix keys, int key, int lane, Matrix rows, float[] sums) {
        float[] k = keys.values, q = rows.values;
        int kAt = keys.at(key, lane), qAt = rows.at(0, lane), down = rows.rowStep;
        float s0 = 0, s1 = 0, s2 = 0, s3 = 0;
        for (int d = 0; d < keys.columns; d += LANES) {
            s0 = fma(q[qAt + d], k[kAt + d], s0);
            s1 = fma(q[qAt + down + d], k[kAt + d], s1);
            s2 = fma(q[qAt + 2 * down + d], k[kAt + d], s2);
            s3 = fma(q[qAt + 3 * down + d], k[kAt + d], s3);
        }
        int at = key * DOT_ROWS * LANES + lane;
        sums[at] = s0;
        sums[at + LANES] = s1;
        sums[at + 2 * LANES] = s2;
        sums[at + 3 * LANES] = s3;
    }

    @Override
    public void chain(Lines gradients, float[] derivatives) {
        float[] g = gradients.values();
        for (int at = 0, end = gradients.end(); at < end; at++) {
            g[at] = g[at] == 0 ? 0 : g[at] * derivatives[at];
        }
    }

    @Override
    public void addBias(Lines scores, float[] terms) {
        for (int at = 0; at < scores.end(); at++) {
            scores.values()[at] = terms[at] == Float.NEGATIVE_INFINITY ? terms[at] : scores.values()[at] + terms[at];
        }
    }

    @Override
    public void hide(Lines scores, int firstKey, int[] bits) {
        float[] s = scores.values();
        int step = LINE / scores.width(), start = firstKey * scores.width();
        int end = Math.min(start + Integer.SIZE * scores.width(), scores.end());
        for (int at = start, bit = 1; at < end; at += LINE, bit <<= step) {
            for (int lane = 0; lane < LINE; lane++) {
                if ((bits[lane] & bit) == 0) {
                    s[at + lane] = Float.NEGATIVE_INFINITY;
                }
            }
        }
    }

    @Override
    public void maximize(Lines scores, float[] max) {
        float[] s = scores.values();
        for (int at = 0, end = scores.end(); at < end; at++) {
            max[at % LINE] = Math.max(max[at % LINE], s[at]);
        }
    }

    @Override
    public void exponentiate(Lines scores, float[] shift, float[] sum) {
        float[] s = scores.values();
        for (int lane = 0, end = scores.end(); lane < LINE; lane++) {
            float total = 0;
            for (int at = lane; at < end; at += LINE) {
                s[at] = exp(s[at] - shift[lane]);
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
    public void scaleByKey(Lines values, float[] factors, int first) {
        int shift = Integer.numberOfTrailingZeros(values.width());
        for (int at = 0, end = values.end(); at < end; at++) {
            values.values()[at] *= factors[first + (at >> shift)];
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

    private static float exp(float x) {
        float rounded = fma(x, LOG2_E, ROUNDER);
        float f = FUSED ? Math.fma(x, LOG2_E, ROUNDER - rounded) : (float) ((double) x * LOG2_E + (ROUNDER - rounded));
        return x < LOWEST_ARGUMENT ? 0 : fma(series(f), f, 1) * power(rounded);
    }

    private static float series(float f) {
        return fma(fma(fma(fma(fma(f, C5, C4), f, C3), f, C2), f, C1), f, C0);
    }

    private static float power(float rounded) {
        return Float.intBitsToFloat(Float.floatToRawIntBits(rounded) << FRACTION_BITS);
    }

    /** Generated loops call it too. */
    static float fma(float a, float b, float c) {
        return FUSED ? Math.fma(a, b, c) : a * b + c;
    }
}
