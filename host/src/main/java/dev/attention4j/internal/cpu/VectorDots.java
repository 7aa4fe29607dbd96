package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.Vectors.FLOATS;
import static dev.attention4j.internal.cpu.Vectors.LANES;
import static jdk.incubator.vector.FloatVector.fromArray;

import jdk.incubator.vector.FloatVector;

/**
 * Dot products of four rows with many keys, with vectors along the head size. Each product is first a vector of partial
 * sums, and those are then added pairwise: {@code reduceLanes} would be slower, and its order depends on the JIT.
 */
final class VectorDots {
    private VectorDots() {}

    static void dots(Matrix keys, Matrix rows, float[] products) {
        for (int key = 0; key < keys.rows; key += 2) {
            twoKeys(keys, key, rows, products);
        }
        for (int terms = LANES; terms > 1; terms /= 2) {
            VectorShuffles.addPairs(products, keys.rows * Kernels.DOT_ROWS * terms);
        }
    }

    /** Stores eight vectors of partial sums. An odd last key is taken twice. */
    private static void twoKeys(Matrix keys, int key, Matrix rows, float[] sums) {
        float[] k = keys.values, q = rows.values;
        int firstAt = keys.at(key, 0), secondAt = keys.at(Math.min(key + 1, keys.rows - 1), 0);
        int qAt = rows.origin, down = rows.rowStep;
        FloatVector zero = FloatVector.zero(FLOATS);
        FloatVector f0 = zero, f1 = zero, f2 = zero, f3 = zero, s0 = zero, s1 = zero, s2 = zero, s3 = zero;
        for (int d = 0; d < keys.columns; d += LANES) {
            FloatVector first = fromArray(FLOATS, k, firstAt + d), second = fromArray(FLOATS, k, secondAt + d);
            FloatVector q0 = fromArray(FLOATS, q, qAt + d), q1 = fromArray(FLOATS, q, qAt + down + d);
            f0 = q0.fma(first, f0);
            s0 = q0.fma(second, s0);
            f1 = q1.fma(first, f1);
            s1 = q1.fma(second, s1);
            FloatVector q2 = fromArray(FLOATS, q, qAt + 2 * down + d), q3 = fromArray(FLOATS, q, qAt + 3 * down + d);
            f2 = q2.fma(first, f2);
            s2 = q2.fma(second, s2);
            f3 = q3.fma(first, f3);
            s3 = q3.fma(second, s3);
        }
        int at = key * Kernels.DOT_ROWS * LANES;
        f0.intoArray(sums, at);
        f1.intoArray(sums, at + LANES);
        f2.intoArray(sums, at + 2 * LANES);
        f3.intoArray(sums, at + 3 * LANES);
        s0.intoArray(sums, at + 4 * LANES);
        s1.intoArray(sums, at + 5 * LANES);
        s2.intoArray(sums, at + 6 * LANES);
        s3.intoArray(sums, at + 7 * LANES);
    }
}
