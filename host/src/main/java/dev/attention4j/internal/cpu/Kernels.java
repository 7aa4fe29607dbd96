package dev.attention4j.internal.cpu;

import dev.attention4j.internal.problem.Dropout;

/**
 * The inner loops, in a vector form and a scalar one. Stateless. Each form sums in one fixed order, so its bits do not
 * depend on what the JIT has compiled so far. An array beside a {@link Lines} has an element for each lane of a line.
 */
interface Kernels {
    /** The rows that {@link #dots} takes at once. */
    int DOT_ROWS = 4;

    /** An e4m3 number is so many times the f16 with its exponent field and fraction, subnormal or not. */
    float FLOAT8_UNIT = 256;

    /** Returns the floats in a line: the unit in which rows are padded and scores are processed. */
    int line();

    /** Returns the rows of a product that stay in registers together. */
    int blockRows();

    /** Returns the floats in a vector; 1 for the scalar form. */
    int lanes();

    /** Converts a whole number of lines. */
    void widenBfloat16(short[] halves, float[] floats, int count);

    /** Does the same. The codes have a line to spare. */
    void widenInt8(byte[] codes, float[] floats, int count);

    /** Turns a whole number of lines of e4m3 codes into the bits of f16s that are {@link #FLOAT8_UNIT} times smaller. */
    void widenFloat8(byte[] codes, short[] halves, int count);

    /** Merges the two halves of {@code length} floats, a whole number of lines, taking from each in turn. */
    void interleave(float[] from, float[] to, int length);

    /** Undoes {@link #interleave}. */
    void deinterleave(float[] from, float[] to, int length);

    /**
     * Sets {@code c = a·b}. The rows or the columns of a are contiguous. The rows of b and c are, and they are used up to
     * the next whole line.
     */
    void multiply(Matrix a, Matrix b, Matrix c);

    /** Adds {@code a·b} to c, on the terms of {@link #multiply}. */
    void multiplyAdd(Matrix a, Matrix b, Matrix c);

    /**
     * Sets {@code products[key * DOT_ROWS + row]} to the dot product of a key and a row. Both matrices are padded with
     * zeros. The array also serves as scratch, and needs two lines for each key and for one more.
     */
    void dots(Matrix keys, Matrix rows, float[] products);

    /** Multiplies gradients by derivatives. A zero stays zero, since the derivative may be NaN where a key is hidden. */
    void chain(Lines gradients, float[] derivatives);

    /** Adds terms that are laid out as the scores are. A term of −∞ replaces its score, which may be NaN. */
    void addBias(Lines scores, float[] terms);

    /** Takes 32 keys from {@code firstKey}, and writes −∞ where bit k is clear; k counts keys on earlier lines. */
    void hide(Lines scores, int firstKey, int[] bits);

    /** Raises each lane's maximum to its highest score. A NaN may or may not count. */
    void maximize(Lines scores, float[] max);

    /** Sets {@code s = exp(s - shift)}, and adds that to {@code sum}. No score exceeds its shift. */
    void exponentiate(Lines scores, float[] shift, float[] sum);

    /** Multiplies every line of an array by the factors. */
    void scale(float[] values, float[] factor);

    /** Multiplies each key's values by its factor. The factors start at {@code first}, and have two lines to spare. */
    void scaleByKey(Lines values, float[] factors, int first);

    /** Zeroes the values that dropout drops, and boosts the others. The first line starts at key {@code firstKey}. */
    void drop(Lines values, Dropout dropout, long[] rowKeys, long firstKey);

    /** Sets {@code g = weight · (g - delta)}. */
    void softmaxGradient(Lines gradients, float[] weights, float[] delta);
}
