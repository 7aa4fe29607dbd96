package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.Vectors.FLOATS;
import static dev.attention4j.internal.cpu.Vectors.LANES;
import static dev.attention4j.internal.cpu.Vectors.LINE;
import static dev.attention4j.internal.cpu.Vectors.MANY_REGISTERS;
import static jdk.incubator.vector.FloatVector.broadcast;
import static jdk.incubator.vector.FloatVector.fromArray;

import jdk.incubator.vector.FloatVector;

/**
 * Matrix products, a block of some rows by one line at a time. Each row of a block is a left and a right vector, which
 * stay in registers while the block is summed.
 *
 * <p>The blocks are written out, with no helpers and no rare branches: a vector that enters an array, or a method
 * that C2 chooses not to inline, is boxed, and a branch first taken late sends the method back to the interpreter.
 */
final class VectorProducts {
    static final int TALL = MANY_REGISTERS ? 12 : 6;

    private static final Matrix ZERO = new Matrix(new float[LINE], 0, 0, 0, 0, 0);

    private VectorProducts() {}

    static void multiply(Matrix a, Matrix b, Matrix c) {
        run(a, b, ZERO, c);
    }

    static void multiplyAdd(Matrix a, Matrix b, Matrix c) {
        run(a, b, c, c);
    }

    /** Sets {@code c = addend + a·b}, row after row, so that a large c passes through the cache once. */
    private static void run(Matrix a, Matrix b, Matrix addend, Matrix c) {
        int rows = a.rows, columns = b.columns, row = 0;
        for (; row + TALL <= rows; row += TALL) {
            for (int column = 0; column < columns; column += LINE) {
                tallBlock(a, b, addend, c, row, column);
            }
        }
        for (; row + 4 <= rows; row += 4) {
            for (int column = 0; column < columns; column += LINE) {
                fourRows(a, b, addend, c, row, column);
            }
        }
        for (; row < rows; row++) {
            for (int column = 0; column < columns; column += LINE) {
                oneRow(a, b, addend, c, row, column);
            }
        }
    }

    /**
     * Computes {@link #TALL} rows: as many as the registers hold, which on a Xeon is 12% faster than eight. One of a's steps is 1, and each case has its own loop,
     * in which C2 knows that and drops most range checks: 15% faster on a Zen 5 core whose other thread is busy. With 16
     * registers the checks stay, since without them C2 starts all the loads at once and spills.
     */
    private static void tallBlock(Matrix a, Matrix b, Matrix addend, Matrix c, int row, int column) {
        float[] x = a.values, y = b.values;
        int aAt = a.at(row, 0), down = a.rowStep, aStep = a.columnStep;
        int bAt = b.at(0, column), bStep = b.rowStep;
        FloatVector zero = FloatVector.zero(FLOATS);
        FloatVector l0 = zero, l1 = zero, l2 = zero, l3 = zero, l4 = zero, l5 = zero, l6 = zero, l7 = zero;
        FloatVector l8 = zero, l9 = zero, l10 = zero, l11 = zero;
        FloatVector r0 = zero, r1 = zero, r2 = zero, r3 = zero, r4 = zero, r5 = zero, r6 = zero, r7 = zero;
        FloatVector r8 = zero, r9 = zero, r10 = zero, r11 = zero;
        if (MANY_REGISTERS && down == 1) {
            for (int k = a.columns; k > 0; k--, aAt += aStep, bAt += bStep) {
                FloatVector left = fromArray(FLOATS, y, bAt), right = fromArray(FLOATS, y, bAt + LANES);
                FloatVector a0 = broadcast(FLOATS, x[aAt]);
                l0 = a0.fma(left, l0);
                r0 = a0.fma(right, r0);
                FloatVector a1 = broadcast(FLOATS, x[aAt + 1]);
                l1 = a1.fma(left, l1);
                r1 = a1.fma(right, r1);
                FloatVector a2 = broadcast(FLOATS, x[aAt + 2]);
                l2 = a2.fma(left, l2);
                r2 = a2.fma(right, r2);
                FloatVector a3 = broadcast(FLOATS, x[aAt + 3]);
                l3 = a3.fma(left, l3);
                r3 = a3.fma(right, r3);
                FloatVector a4 = broadcast(FLOATS, x[aAt + 4]);
                l4 = a4.fma(left, l4);
                r4 = a4.fma(right, r4);
                FloatVector a5 = broadcast(FLOATS, x[aAt + 5]);
                l5 = a5.fma(left, l5);
                r5 = a5.fma(right, r5);
                FloatVector a6 = broadcast(FLOATS, x[aAt + 6]);
                l6 = a6.fma(left, l6);
                r6 = a6.fma(right, r6);
                FloatVector a7 = broadcast(FLOATS, x[aAt + 7]);
                l7 = a7.fma(left, l7);
                r7 = a7.fma(right, r7);
                FloatVector a8 = broadcast(FLOATS, x[aAt + 8]);
                l8 = a8.fma(left, l8);
                r8 = a8.fma(right, r8);
                FloatVector a9 = broadcast(FLOATS, x[aAt + 9]);
                l9 = a9.fma(left, l9);
                r9 = a9.fma(right, r9);
                FloatVector a10 = broadcast(FLOATS, x[aAt + 10]);
                l10 = a10.fma(left, l10);
                r10 = a10.fma(right, r10);
                FloatVector a11 = broadcast(FLOATS, x[aAt + 11]);
                l11 = a11.fma(left, l11);
                r11 = a11.fma(right, r11);
            }
        } else {
            for (int step = MANY_REGISTERS ? 1 : aStep, end = aAt + a.columns * step;
                    aAt < end;
                    aAt += step, bAt += bStep) {
                FloatVector left = fromArray(FLOATS, y, bAt), right = fromArray(FLOATS, y, bAt + LANES);
                FloatVector a0 = broadcast(FLOATS, x[aAt]);
                l0 = a0.fma(left, l0);
                r0 = a0.fma(right, r0);
                FloatVector a1 = broadcast(FLOATS, x[aAt + down]);
                l1 = a1.fma(left, l1);
                r1 = a1.fma(right, r1);
                FloatVector a2 = broadcast(FLOATS, x[aAt + 2 * down]);
                l2 = a2.fma(left, l2);
                r2 = a2.fma(right, r2);
                FloatVector a3 = broadcast(FLOATS, x[aAt + 3 * down]);
                l3 = a3.fma(left, l3);
                r3 = a3.fma(right, r3);
                FloatVector a4 = broadcast(FLOATS, x[aAt + 4 * down]);
                l4 = a4.fma(left, l4);
                r4 = a4.fma(right, r4);
                FloatVector a5 = broadcast(FLOATS, x[aAt + 5 * down]);
                l5 = a5.fma(left, l5);
                r5 = a5.fma(right, r5);
                if (MANY_REGISTERS) {
                    FloatVector a6 = broadcast(FLOATS, x[aAt + 6 * down]);
                    l6 = a6.fma(left, l6);
                    r6 = a6.fma(right, r6);
                    FloatVector a7 = broadcast(FLOATS, x[aAt + 7 * down]);
                    l7 = a7.fma(left, l7);
                    r7 = a7.fma(right, r7);
                    FloatVector a8 = broadcast(FLOATS, x[aAt + 8 * down]);
                    l8 = a8.fma(left, l8);
                    r8 = a8.fma(right, r8);
                    FloatVector a9 = broadcast(FLOATS, x[aAt + 9 * down]);
                    l9 = a9.fma(left, l9);
                    r9 = a9.fma(right, r9);
                    FloatVector a10 = broadcast(FLOATS, x[aAt + 10 * down]);
                    l10 = a10.fma(left, l10);
                    r10 = a10.fma(right, r10);
                    FloatVector a11 = broadcast(FLOATS, x[aAt + 11 * down]);
                    l11 = a11.fma(left, l11);
                    r11 = a11.fma(right, r11);
                }
            }
        }
        float[] in = addend.values, out = c.values;
        int inAt = addend.at(row, column), inStep = addend.rowStep;
        int cAt = c.at(row, column), cStep = c.rowStep;
        l0.add(fromArray(FLOATS, in, inAt)).intoArray(out, cAt);
        r0.add(fromArray(FLOATS, in, inAt + LANES)).intoArray(out, cAt + LANES);
        l1.add(fromArray(FLOATS, in, inAt + inStep)).intoArray(out, cAt + cStep);
        r1.add(fromArray(FLOATS, in, inAt + inStep + LANES)).intoArray(out, cAt + cStep + LANES);
        l2.add(fromArray(FLOATS, in, inAt + 2 * inStep)).intoArray(out, cAt + 2 * cStep);
        r2.add(fromArray(FLOATS, in, inAt + 2 * inStep + LANES)).intoArray(out, cAt + 2 * cStep + LANES);
        l3.add(fromArray(FLOATS, in, inAt + 3 * inStep)).intoArray(out, cAt + 3 * cStep);
        r3.add(fromArray(FLOATS, in, inAt + 3 * inStep + LANES)).intoArray(out, cAt + 3 * cStep + LANES);
        l4.add(fromArray(FLOATS, in, inAt + 4 * inStep)).intoArray(out, cAt + 4 * cStep);
        r4.add(fromArray(FLOATS, in, inAt + 4 * inStep + LANES)).intoArray(out, cAt + 4 * cStep + LANES);
        l5.add(fromArray(FLOATS, in, inAt + 5 * inStep)).intoArray(out, cAt + 5 * cStep);
        r5.add(fromArray(FLOATS, in, inAt + 5 * inStep + LANES)).intoArray(out, cAt + 5 * cStep + LANES);
        if (MANY_REGISTERS) {
            l6.add(fromArray(FLOATS, in, inAt + 6 * inStep)).intoArray(out, cAt + 6 * cStep);
            r6.add(fromArray(FLOATS, in, inAt + 6 * inStep + LANES)).intoArray(out, cAt + 6 * cStep + LANES);
            l7.add(fromArray(FLOATS, in, inAt + 7 * inStep)).intoArray(out, cAt + 7 * cStep);
            r7.add(fromArray(FLOATS, in, inAt + 7 * inStep + LANES)).intoArray(out, cAt + 7 * cStep + LANES);
            l8.add(fromArray(FLOATS, in, inAt + 8 * inStep)).intoArray(out, cAt + 8 * cStep);
            r8.add(fromArray(FLOATS, in, inAt + 8 * inStep + LANES)).intoArray(out, cAt + 8 * cStep + LANES);
            l9.add(fromArray(FLOATS, in, inAt + 9 * inStep)).intoArray(out, cAt + 9 * cStep);
            r9.add(fromArray(FLOATS, in, inAt + 9 * inStep + LANES)).intoArray(out, cAt + 9 * cStep + LANES);
            l10.add(fromArray(FLOATS, in, inAt + 10 * inStep)).intoArray(out, cAt + 10 * cStep);
            r10.add(fromArray(FLOATS, in, inAt + 10 * inStep + LANES)).intoArray(out, cAt + 10 * cStep + LANES);
            l11.add(fromArray(FLOATS, in, inAt + 11 * inStep)).intoArray(out, cAt + 11 * cStep);
            r11.add(fromArray(FLOATS, in, inAt + 11 * inStep + LANES)).intoArray(out, cAt + 11 * cStep + LANES);
        }
    }

    /** Computes what tall blocks leave, and all the rows of a narrow strip. */
    private static void fourRows(Matrix a, Matrix b, Matrix addend, Matrix c, int row, int column) {
        float[] x = a.values, y = b.values;
        int aAt = a.at(row, 0), down = a.rowStep, aStep = a.columnStep;
        int bAt = b.at(0, column), bStep = b.rowStep;
        FloatVector zero = FloatVector.zero(FLOATS);
        FloatVector l0 = zero, l1 = zero, l2 = zero, l3 = zero;
        FloatVector r0 = zero, r1 = zero, r2 = zero, r3 = zero;
        for (int k = a.columns; k > 0; k--, aAt += aStep, bAt += bStep) {
            FloatVector left = fromArray(FLOATS, y, bAt), right = fromArray(FLOATS, y, bAt + LANES);
            FloatVector a0 = broadcast(FLOATS, x[aAt]);
            l0 = a0.fma(left, l0);
            r0 = a0.fma(right, r0);
            FloatVector a1 = broadcast(FLOATS, x[aAt + down]);
            l1 = a1.fma(left, l1);
            r1 = a1.fma(right, r1);
            FloatVector a2 = broadcast(FLOATS, x[aAt + 2 * down]);
            l2 = a2.fma(left, l2);
            r2 = a2.fma(right, r2);
            FloatVector a3 = broadcast(FLOATS, x[aAt + 3 * down]);
            l3 = a3.fma(left, l3);
            r3 = a3.fma(right, r3);
        }
        float[] in = addend.values, out = c.values;
        int inAt = addend.at(row, column), inStep = addend.rowStep;
        int cAt = c.at(row, column), cStep = c.rowStep;
        l0.add(fromArray(FLOATS, in, inAt)).intoArray(out, cAt);
        r0.add(fromArray(FLOATS, in, inAt + LANES)).intoArray(out, cAt + LANES);
        l1.add(fromArray(FLOATS, in, inAt + inStep)).intoArray(out, cAt + cStep);
        r1.add(fromArray(FLOATS, in, inAt + inStep + LANES)).intoArray(out, cAt + cStep + LANES);
        l2.add(fromArray(FLOATS, in, inAt + 2 * inStep)).intoArray(out, cAt + 2 * cStep);
        r2.add(fromArray(FLOATS, in, inAt + 2 * inStep + LANES)).intoArray(out, cAt + 2 * cStep + LANES);
        l3.add(fromArray(FLOATS, in, inAt + 3 * inStep)).intoArray(out, cAt + 3 * cStep);
        r3.add(fromArray(FLOATS, in, inAt + 3 * inStep + LANES)).intoArray(out, cAt + 3 * cStep + LANES);
    }

    /** Computes the last rows of a ragged edge. */
    private static void oneRow(Matrix a, Matrix b, Matrix addend, Matrix c, int row, int column) {
        float[] x = a.values, y = b.values;
        int aAt = a.at(row, 0), aStep = a.columnStep;
        int bAt = b.at(0, column), bStep = b.rowStep;
        FloatVector zero = FloatVector.zero(FLOATS);
        FloatVector l0 = zero;
        FloatVector r0 = zero;
        for (int k = a.columns; k > 0; k--, aAt += aStep, bAt += bStep) {
            FloatVector left = fromArray(FLOATS, y, bAt), right = fromArray(FLOATS, y, bAt + LANES);
            FloatVector a0 = broadcast(FLOATS, x[aAt]);
            l0 = a0.fma(left, l0);
            r0 = a0.fma(right, r0);
        }
        float[] in = addend.values, out = c.values;
        int inAt = addend.at(row, column);
        int cAt = c.at(row, column);
        l0.add(fromArray(FLOATS, in, inAt)).intoArray(out, cAt);
        r0.add(fromArray(FLOATS, in, inAt + LANES)).intoArray(out, cAt + LANES);
    }
}
