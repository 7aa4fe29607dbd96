package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.Vectors.FLOATS;
import static dev.attention4j.internal.cpu.Vectors.LANES;
import static jdk.incubator.vector.FloatVector.fromArray;

import jdk.incubator.vector.FloatVector;

/** The loops that move floats between lanes. Each picks its lanes from two vectors at once. */
final class VectorShuffles {
    private static final float[] EVEN_LANES = new float[LANES];

    /** Lane 0 of the first vector, lane 0 of the second, lane 1 of the first, and so on. */
    private static final float[] IN_TURN = new float[LANES];

    static {
        for (int lane = 0; lane < LANES; lane++) {
            EVEN_LANES[lane] = 2 * lane;
            IN_TURN[lane] = (lane >> 1) + lane % 2 * LANES;
        }
    }

    private VectorShuffles() {}

    static void interleave(float[] from, float[] to, int length) {
        FloatVector lower = fromArray(FLOATS, IN_TURN, 0), upper = lower.add(LANES >> 1);
        for (int at = 0, half = length / 2; at < half; at += LANES) {
            FloatVector first = fromArray(FLOATS, from, at), second = fromArray(FLOATS, from, half + at);
            lower.selectFrom(first, second).intoArray(to, 2 * at);
            upper.selectFrom(first, second).intoArray(to, 2 * at + LANES);
        }
    }

    static void deinterleave(float[] from, float[] to, int length) {
        FloatVector even = fromArray(FLOATS, EVEN_LANES, 0), odd = even.add(1);
        for (int at = 0, half = length / 2; at < half; at += LANES) {
            FloatVector low = fromArray(FLOATS, from, 2 * at), high = fromArray(FLOATS, from, 2 * at + LANES);
            even.selectFrom(low, high).intoArray(to, at);
            odd.selectFrom(low, high).intoArray(to, half + at);
        }
    }

    /** Sets {@code values[n] = values[2n] + values[2n + 1]}, which halves their count. */
    static void addPairs(float[] values, int count) {
        FloatVector even = fromArray(FLOATS, EVEN_LANES, 0), odd = even.add(1);
        for (int to = 0; 2 * to < count; to += LANES) {
            FloatVector low = fromArray(FLOATS, values, 2 * to), high = fromArray(FLOATS, values, 2 * to + LANES);
            even.selectFrom(low, high).add(odd.selectFrom(low, high)).intoArray(values, to);
        }
    }
}
