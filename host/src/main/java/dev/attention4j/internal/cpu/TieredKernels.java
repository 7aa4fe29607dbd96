package dev.attention4j.internal.cpu;

import dev.attention4j.internal.problem.Dropout;

/**
 * Runs each kernel as scalar code until the JIT has compiled its vector form, which gives the same bits. Uncompiled,
 * that form puts every vector on the heap, and is many times slower than the scalar one.
 */
final class TieredKernels implements Kernels {
    private static final Kernels VECTOR = new VectorKernels();
    private static final Kernels SCALAR = new ScalarKernels();

    @Override
    public int line() {
        return VECTOR.line();
    }

    @Override
    public int blockRows() {
        return VECTOR.blockRows();
    }

    @Override
    public int lanes() {
        return VECTOR.lanes();
    }

    @Override
    public void widenBfloat16(short[] halves, float[] floats, int count) {
        pick(Routine.BFLOAT16).widenBfloat16(halves, floats, count);
    }

    @Override
    public void widenInt8(byte[] codes, float[] floats, int count) {
        pick(Routine.INT8).widenInt8(codes, floats, count);
    }

    @Override
    public void widenFloat8(byte[] codes, short[] halves, int count) {
        pick(Routine.FLOAT8).widenFloat8(codes, halves, count);
    }

    @Override
    public void interleave(float[] from, float[] to, int length) {
        pick(Routine.INTERLEAVE).interleave(from, to, length);
    }

    @Override
    public void deinterleave(float[] from, float[] to, int length) {
        pick(Routine.DEINTERLEAVE).deinterleave(from, to, length);
    }

    @Override
    public void multiply(Matrix a, Matrix b, Matrix c) {
        pick(Routine.PRODUCTS).multiply(a, b, c);
    }

    @Override
    public void multiplyAdd(Matrix a, Matrix b, Matrix c) {
        pick(Routine.PRODUCTS).multiplyAdd(a, b, c);
    }

    @Override
    public void dots(Matrix keys, Matrix rows, float[] products) {
        pick(Routine.DOTS).dots(keys, rows, products);
    }

    @Override
    public void chain(Lines gradients, float[] derivatives) {
        pick(Routine.CHAIN).chain(gradients, derivatives);
    }

    @Override
    public void addBias(Lines scores, float[] terms) {
        pick(Routine.BIAS).addBias(scores, terms);
    }

    @Override
    public void hide(Lines scores, int firstKey, int[] bits) {
        pick(Routine.HIDE).hide(scores, firstKey, bits);
    }

    @Override
    public void maximize(Lines scores, float[] max) {
        pick(Routine.MAXIMIZE).maximize(scores, max);
    }

    @Override
    public void exponentiate(Lines scores, float[] shift, float[] sum) {
        pick(Routine.EXPONENTIATE).exponentiate(scores, shift, sum);
    }

    @Override
    public void scale(float[] values, float[] factor) {
        pick(Routine.SCALE).scale(values, factor);
    }

    @Override
    public void scaleByKey(Lines values, float[] factors, int first) {
        pick(Routine.SCALE_BY_KEY).scaleByKey(values, factors, first);
    }

    @Override
    public void drop(Lines values, Dropout dropout, long[] rowKeys, long firstKey) {
        pick(Routine.DROP).drop(values, dropout, rowKeys, firstKey);
    }

    @Override
    public void softmaxGradient(Lines gradients, float[] weights, float[] delta) {
        pick(Routine.SOFTMAX_GRADIENT).softmaxGradient(gradients, weights, delta);
    }

    private static Kernels pick(Routine routine) {
        return Promotion.isReadyElseWanted(routine) ? VECTOR : SCALAR;
    }
}
