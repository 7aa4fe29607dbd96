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
import static dev.attention4j.internal.cpu.Vectors.FLOATS;
import static dev.attention4j.internal.cpu.Vectors.INTS;
import static dev.attention4j.internal.cpu.Vectors.LANES;
import static dev.attention4j.internal.cpu.Vectors.LINE;
import static jdk.incubator.vector.FloatVector.broadcast;
import static jdk.incubator.vector.FloatVector.fromArray;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.XOR;

import dev.attention4j.internal.problem.Dropout;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * The kernels on the Vector API. A line is two vectors, and most loops take one half of every line, then the other. No
 * vector is passed to a helper, for the reason given in {@link VectorProducts}.
 */
final class VectorKernels implements Kernels {
    @Override
    public int line() {
        return LINE;
    }

    @Override
    public int blockRows() {
        return VectorProducts.TALL;
    }

    @Override
    public int lanes() {
        return LANES;
    }

    @Override
    public void widenBfloat16(short[] halves, float[] floats, int count) {
        VectorWidening.bfloat16(halves, floats, count);
    }

    @Override
    public void widenInt8(byte[] codes, float[] floats, int count) {
        VectorWidening.int8(codes, floats, count);
    }

    @Override
    public void widenFloat8(byte[] codes, short[] halves, int count) {
        VectorWidening.float8(codes, halves, count);
    }

    @Override
    public void interleave(float[] from, float[] to, int length) {
        VectorShuffles.interleave(from, to, length);
    }

    @Override
    public void deinterleave(float[] from, float[] to, int length) {
        VectorShuffles.deinterleave(from, to, length);
    }

    @Override
    public void multiply(Matrix a, Matrix b, Matrix c) {
        VectorProducts.multiply(a, b, c);
    }

    @Override
    public void multiplyAdd(Matrix a, Matrix b, Matrix c) {
        VectorProducts.multiplyAdd(a, b, c);
    }

    @Override
    public void dots(Matrix keys, Matrix rows, float[] products) {
        VectorDots.dots(keys, rows, products);
    }

    @Override
    public void chain(Lines gradients, float[] derivatives) {
        float[] g = gradients.values();
        for (int at = 0, end = gradients.end(); at < end; at += LANES) {
            FloatVector gradient = fromArray(FLOATS, g, at);
            gradient.mul(fromArray(FLOATS, derivatives, at))
                    .blend(0f, gradient.eq(0))
                    .intoArray(g, at);
        }
    }

    @Override
    public void addBias(Lines scores, float[] terms) {
        float[] s = scores.values();
        for (int at = 0, end = scores.end(); at < end; at += LANES) {
            FloatVector term = fromArray(FLOATS, terms, at);
            fromArray(FLOATS, s, at)
                    .add(term)
                    .blend(term, term.eq(Float.NEGATIVE_INFINITY))
                    .intoArray(s, at);
        }
    }

    @Override
    public void hide(Lines scores, int firstKey, int[] bits) {
        float[] s = scores.values();
        int step = LINE / scores.width(), start = firstKey * scores.width();
        int end = Math.min(start + Integer.SIZE * scores.width(), scores.end());
        for (int half = 0; half < LINE; half += LANES) {
            IntVector visible = IntVector.fromArray(INTS, bits, half);
            for (int at = start + half, bit = 1; at < end; at += LINE, bit <<= step) {
                fromArray(FLOATS, s, at)
                        .blend(Float.NEGATIVE_INFINITY, visible.and(bit).eq(0).cast(FLOATS))
                        .intoArray(s, at);
            }
        }
    }

    /**
     * Compares bits as ints, which is several times cheaper than Java's maximum of floats. The largest int is the
     * answer unless it is negative; all are then negative, and ordered the other way.
     */
    @Override
    public void maximize(Lines scores, float[] max) {
        float[] s = scores.values();
        int end = scores.end();
        for (int half = 0; half < LINE; half += LANES) {
            IntVector largest = fromArray(FLOATS, max, half).reinterpretAsInts(), smallest = largest;
            for (int at = half; at < end; at += LINE) {
                IntVector bits = fromArray(FLOATS, s, at).reinterpretAsInts();
                largest = largest.max(bits);
                smallest = smallest.min(bits);
            }
            largest.blend(smallest, largest.lt(0)).reinterpretAsFloats().intoArray(max, half);
        }
    }

    @Override
    public void exponentiate(Lines scores, float[] shift, float[] sum) {
        float[] s = scores.values();
        int end = scores.end();
        for (int half = 0; half < LINE; half += LANES) {
            FloatVector shifts = fromArray(FLOATS, shift, half), total = FloatVector.zero(FLOATS);
            for (int at = half; at < end; at += LINE) {
                FloatVector x = fromArray(FLOATS, s, at).sub(shifts);
                FloatVector rounded = x.fma(LOG2_E, ROUNDER);
                FloatVector f = x.fma(
                        broadcast(FLOATS, LOG2_E), broadcast(FLOATS, ROUNDER).sub(rounded));
                FloatVector power = rounded.reinterpretAsInts()
                        .lanewise(LSHL, FRACTION_BITS)
                        .reinterpretAsFloats();
                FloatVector series = f.fma(C5, C4).fma(f, broadcast(FLOATS, C3)).fma(f, broadcast(FLOATS, C2));
                series = series.fma(f, broadcast(FLOATS, C1)).fma(f, broadcast(FLOATS, C0));
                FloatVector weight =
                        series.fma(f, broadcast(FLOATS, 1f)).mul(power).blend(0f, x.lt(LOWEST_ARGUMENT));
                weight.intoArray(s, at);
                total = total.add(weight);
            }
            fromArray(FLOATS, sum, half).add(total).intoArray(sum, half);
        }
    }

    @Override
    public void scale(float[] values, float[] factor) {
        FloatVector left = fromArray(FLOATS, factor, 0), right = fromArray(FLOATS, factor, LANES);
        for (int at = 0; at < values.length; at += LINE) {
            fromArray(FLOATS, values, at).mul(left).intoArray(values, at);
            fromArray(FLOATS, values, at + LANES).mul(right).intoArray(values, at + LANES);
        }
    }

    @Override
    public void scaleByKey(Lines values, float[] factors, int first) {
        float[] v = values.values();
        int shift = Integer.numberOfTrailingZeros(values.width());
        IntVector keys = IntVector.fromArray(INTS, Vectors.LANE_NUMBERS, 0).lanewise(LSHR, shift);
        for (int at = 0, end = values.end(); at < end; at += LANES) {
            IntVector factor = keys.selectFrom(
                    fromArray(FLOATS, factors, first + (at >> shift)).reinterpretAsInts());
            fromArray(FLOATS, v, at).mul(factor.reinterpretAsFloats()).intoArray(v, at);
        }
    }

    /** Computes {@link Dropout#hash} lane by lane. */
    @Override
    public void drop(Lines values, Dropout dropout, long[] rowKeys, long firstKey) {
        int[] counters = new int[LINE], salts = new int[LINE];
        for (int lane = 0; lane < LINE; lane++) {
            counters[lane] = (int) (firstKey + lane / values.width()) * 0x9E3779B9 + (int) rowKeys[lane];
            salts[lane] = (int) (rowKeys[lane] >>> 32);
        }
        float[] v = values.values();
        float boost = dropout.boost();
        int threshold = dropout.threshold(), step = LINE / values.width() * 0x9E3779B9, end = values.end();
        for (int half = 0; half < LINE; half += LANES) {
            IntVector counter = IntVector.fromArray(INTS, counters, half),
                    salt = IntVector.fromArray(INTS, salts, half);
            for (int at = half; at < end; at += LINE) {
                IntVector x = counter.lanewise(XOR, counter.lanewise(LSHR, 16)).mul(0x7FEB352D);
                x = x.lanewise(XOR, x.lanewise(LSHR, 15)).lanewise(XOR, salt).mul(0x846CA68B);
                FloatVector factor = broadcast(FLOATS, boost)
                        .blend(0f, x.lanewise(LSHR, 8).lt(threshold).cast(FLOATS));
                fromArray(FLOATS, v, at).mul(factor).intoArray(v, at);
                counter = counter.add(step);
            }
        }
    }

    @Override
    public void softmaxGradient(Lines gradients, float[] weights, float[] delta) {
        float[] g = gradients.values();
        int end = gradients.end();
        for (int half = 0; half < LINE; half += LANES) {
            FloatVector deltas = fromArray(FLOATS, delta, half);
            for (int at = half; at < end; at += LINE) {
                fromArray(FLOATS, g, at)
                        .sub(deltas)
                        .mul(fromArray(FLOATS, weights, at))
                        .intoArray(g, at);
            }
        }
    }
}
