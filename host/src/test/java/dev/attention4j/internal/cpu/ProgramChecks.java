package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;
import static java.lang.Float.floatToRawIntBits;
import static java.lang.Float.intBitsToFloat;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.internal.cpu.WordLowering.Supplied;
import dev.attention4j.internal.function.Expr;
import dev.attention4j.internal.function.Op;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntBinaryOperator;

/** Holds the generated loops to Java's own arithmetic, at awkward values. {@link KernelChecks} runs it in every form. */
final class ProgramChecks {
    private static final int COUNT = 512;
    private static final Expr X = Expr.SCORE;
    private static final Expr Y = Expr.BIAS;

    /** An int of the column, and one of the row. */
    private static final Expr A = Expr.KEY;

    private static final Expr B = Expr.POSITION;

    private static final float[] ODD_FLOATS = {
        0,
        -0f,
        1,
        -1,
        0.5f,
        -0.5f,
        88.7f,
        88.8f,
        -86.9f,
        0x1p23f,
        -0x1p31f,
        0x1p31f,
        1e-40f,
        Float.MAX_VALUE,
        Float.NaN,
        Float.POSITIVE_INFINITY,
        Float.NEGATIVE_INFINITY
    };
    private static final int[] ODD_INTS = {1, -1, 2, 3, -7, 31, 1 << 24, Integer.MAX_VALUE, Integer.MIN_VALUE};

    private final float[] x = new float[COUNT];
    private final float[] y = new float[COUNT];
    private final int[] a = new int[COUNT];
    private final int[] b = new int[KERNELS.line()];
    private final List<float[]> values = new ArrayList<>();

    private ProgramChecks() {
        var random = new Random(1);
        for (int n = 0; n < COUNT; n++) {
            float any = Math.scalb(random.nextFloat(-1, 1), n % 2 == 0 ? random.nextInt(8) : random.nextInt(-99, 99));
            x[n] = n < ODD_FLOATS.length ? ODD_FLOATS[n] : any;
            y[n] = n % 3 == 0 ? x[n] : x[random.nextInt(n + 1)];
            a[n] = n < ODD_INTS.length ? ODD_INTS[n] : random.nextInt() >> (n % 4 * 9);
        }
        for (int lane = 0; lane < b.length; lane++) {
            b[lane] = ODD_INTS[(ODD_INTS.length * b.length - 1 - lane) % ODD_INTS.length];
        }
    }

    /** Checks each operation, and returns all that was computed. */
    static List<float[]> values() {
        var checks = new ProgramChecks();
        checks.floats();
        checks.ints();
        checks.choices();
        return checks.values;
    }

    private void floats() {
        near(Op.EXP, value -> value < Exponential.LOWEST_ARGUMENT ? 0 : Math.exp(value), 2);
        near(Op.LOG, Math::log, 1);
        near(Op.TANH, Math::tanh, 4);
        near(Op.SQRT, Math::sqrt, 0);
        near(Op.FLOOR, Math::floor, 0);
        near(Op.NEGATE, value -> -value, 0);
        float[] cast = evaluate(Expr.apply(Op.TO_INT, X));
        for (int n = 0; n < COUNT; n++) {
            assertThat(floatToRawIntBits(cast[n])).isEqualTo((int) x[n]);
        }
    }

    private void ints() {
        Expr count = B.and(Expr.constant(31));
        exact(A.over(B), (i, j) -> i / j);
        exact(Expr.apply(Op.REMAINDER, A, B), (i, j) -> i % j);
        exact(A.over(Expr.constant(8)).plus(A.over(Expr.constant(-10))), (i, _) -> i / 8 + i / -10);
        exact(
                Expr.apply(Op.MIN, A, B).times(Expr.apply(Op.MAX, A, B).abs().negate()),
                (i, j) -> Math.min(i, j) * -Math.abs(Math.max(i, j)));
        exact(
                Expr.apply(Op.SHIFT_LEFT, A, count).minus(Expr.apply(Op.SHIFT_RIGHT, A, count)),
                (i, j) -> (i << j) - (i >> j));
        exact(
                Expr.apply(Op.XOR, Expr.apply(Op.SHIFT_RIGHT_UNSIGNED, A, count), A.or(B)),
                (i, j) -> (i >>> j) ^ (i | j));
    }

    /** Has booleans of a row, of a column and of a pair. */
    private void choices() {
        Expr zero = Expr.constant(0);
        Expr inside = Expr.apply(Op.INSIDE, A, Expr.constant(100));
        Expr either = Expr.apply(Op.XOR, B.less(zero), A.atMost(zero).not());
        exact(
                either.or(inside.and(B.isEqual(A).not())).select(A, B),
                (i, j) -> (j < 0) != (i > 0) || (i >= 0 && i < 100 && i != j) ? i : j);
        float[] chosen = evaluate(X.less(Y)
                .select(X.over(Y), X.isEqual(Y).select(X, Y.atMost(X).select(X.minus(Y), Expr.constant(7f)))));
        for (int n = 0; n < COUNT; n++) {
            float expected = x[n] < y[n] ? x[n] / y[n] : x[n] == y[n] ? x[n] : y[n] <= x[n] ? x[n] - y[n] : 7;
            assertThat(chosen[n]).isEqualByComparingTo(expected);
        }
    }

    private void near(Op op, DoubleUnaryOperator function, int ulps) {
        float[] actual = evaluate(Expr.apply(op, X));
        for (int n = 0; n < COUNT; n++) {
            float expected = (float) function.applyAsDouble(x[n]);
            float error = Float.compare(actual[n], expected) == 0 ? 0 : Math.abs(actual[n] - expected);
            assertThat(error)
                    .as("%s %s gave %s", op, x[n], actual[n])
                    .isLessThanOrEqualTo(Float.isFinite(expected) ? ulps * Math.ulp(expected) : 0);
        }
    }

    private void exact(Expr expression, IntBinaryOperator function) {
        float[] actual = evaluate(expression);
        for (int n = 0; n < COUNT; n++) {
            int i = a[n / Kernels.DOT_ROWS];
            int j = b[n % b.length];
            assertThat(floatToRawIntBits(actual[n]))
                    .as("%d and %d in %s", i, j, expression)
                    .isEqualTo(function.applyAsInt(i, j));
        }
    }

    /** Runs the loops as for a narrow strip. */
    private float[] evaluate(Expr expression) {
        ProgramCode code = ProgramCode.of(List.of(expression));
        float[][] registers = new float[code.plan.levels().size()][COUNT];
        for (Supplied input : code.plan.inputs()) {
            float[] register = registers[code.plan.register(input.word())];
            for (int n = 0; n < COUNT; n++) {
                register[n] = switch (input.leaf().op()) {
                    case SCORE -> x[n];
                    case BIAS -> y[n];
                    case KEY -> intBitsToFloat(a[n]);
                    default -> intBitsToFloat(b[n % b.length]);
                };
            }
        }
        for (ProgramLoop loop : code.loops(COUNT)) {
            loop.run(registers, COUNT, Integer.numberOfTrailingZeros(Kernels.DOT_ROWS));
        }
        values.add(registers[LoopPlan.SCORES]);
        return registers[LoopPlan.SCORES];
    }
}
