package dev.attention4j.examples;

import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** All of a Llama 2 but attention, as the plainest of TornadoVM kernels. They suit a small model. */
public final class LlamaKernels {
    private LlamaKernels() {}

    public static void embed(IntArray token, FloatArray table, FloatArray x) {
        for (@Parallel int n = 0; n < x.getSize(); n++) {
            x.set(n, table.get(token.get(0) * x.getSize() + n));
        }
    }

    /** Multiplies a matrix by x after RMSNorm. */
    public static void project(FloatArray x, FloatArray norm, FloatArray matrix, FloatArray y) {
        for (@Parallel int row = 0; row < y.getSize(); row++) {
            float squares = 0;
            float sum = 0;
            for (int n = 0; n < x.getSize(); n++) {
                squares += x.get(n) * x.get(n);
                sum += matrix.get(row * x.getSize() + n) * norm.get(n) * x.get(n);
            }
            y.set(row, sum / TornadoMath.sqrt(squares / x.getSize() + (float) Story.NORM_EPSILON));
        }
    }

    /** Adds a matrix times y to x. */
    public static void addProduct(FloatArray matrix, FloatArray y, FloatArray x) {
        for (@Parallel int row = 0; row < x.getSize(); row++) {
            float sum = 0;
            for (int n = 0; n < y.getSize(); n++) {
                sum += matrix.get(row * y.getSize() + n) * y.get(n);
            }
            x.set(row, x.get(row) + sum);
        }
    }

    /** Turns the pairs of q and k, which come first, by the cosines and sines that a table has for the position. */
    public static void turn(IntArray position, FloatArray turns, FloatArray qkv, int pairs, int headSize) {
        for (@Parallel int pair = 0; pair < pairs; pair++) {
            int at = position.get(0) * headSize + 2 * pair % headSize;
            float first = qkv.get(2 * pair);
            float second = qkv.get(2 * pair + 1);
            qkv.set(2 * pair, first * turns.get(at) - second * turns.get(at + 1));
            qkv.set(2 * pair + 1, first * turns.get(at + 1) + second * turns.get(at));
        }
    }

    /** Copies k and v, which come last, to the position's row in one layer of the caches. */
    public static void remember(
            IntArray position, FloatArray qkv, FloatArray keys, FloatArray values, int firstRow, int keyWidth) {
        for (@Parallel int n = 0; n < keyWidth; n++) {
            int at = (firstRow + position.get(0)) * keyWidth + n;
            keys.set(at, qkv.get(qkv.getSize() - 2 * keyWidth + n));
            values.set(at, qkv.get(qkv.getSize() - keyWidth + n));
        }
    }

    /** SwiGLU of a gate, and of the values that follow it. */
    public static void gate(FloatArray both, FloatArray hidden) {
        for (@Parallel int n = 0; n < hidden.getSize(); n++) {
            hidden.set(n, both.get(hidden.getSize() + n) * both.get(n) / (1 + TornadoMath.exp(-both.get(n))));
        }
    }
}
