package dev.attention4j.internal.tornado;

import dev.attention4j.internal.function.Expr;
import dev.attention4j.internal.function.Op;
import dev.attention4j.internal.function.ScoreProgram;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * How far right kernels may be from float64 in a proof.
 *
 * @param tolerance of a tensor's largest element
 * @param outliers the share of the elements that may be farther
 */
record Leeway(double tolerance, double outliers) {
    /** Right kernels stay a hundred times below it, since they compute in float32. */
    static final Leeway STRICT = new Leeway(1e-4, 0);

    /** Float32 and float64 may fall on different sides of a step, and for the same distance in every row. */
    static final Leeway AT_STEPS = new Leeway(0.02, 0.5);

    /** Larger scores lose digits in proportion. */
    private static final double USUAL_SCORE = 16;

    /** Returns the leeway for a caller's function, given the lse that it leads to. */
    static Leeway of(ScoreProgram program, float[] lse) {
        Leeway usual = Expr.inOrder(List.of(program.value())).stream().anyMatch(Leeway::isStep) ? AT_STEPS : STRICT;
        return new Leeway(Math.max(usual.tolerance, STRICT.tolerance * largest(lse) / USUAL_SCORE), usual.outliers);
    }

    /** Describes an element that is too far off, if too many are, or if only one side has a NaN there. */
    Optional<String> difference(Slot slot, float[] actual, float[] expected) {
        double allowed = tolerance * largest(expected);
        int[] wrong = IntStream.range(0, expected.length)
                .filter(n ->
                        Float.compare(actual[n], expected[n]) != 0 && !(Math.abs(actual[n] - expected[n]) <= allowed))
                .toArray();
        return IntStream.of(wrong)
                .filter(n ->
                        wrong.length > outliers * expected.length || Float.isNaN(actual[n]) != Float.isNaN(expected[n]))
                .mapToObj(n -> slot + " element " + n + " is " + actual[n] + " where " + expected[n] + " is expected")
                .findFirst();
    }

    private static boolean isStep(Expr step) {
        boolean compares = step.op() == Op.LESS || step.op() == Op.LESS_OR_EQUAL || step.op() == Op.EQUAL;
        return step.op() == Op.TO_INT
                || step.op() == Op.FLOOR
                || (compares && step.operand(0).type() == Expr.Type.FLOAT);
    }

    /** Returns the largest finite magnitude, or 1 if that is more. */
    private static double largest(float[] values) {
        return IntStream.range(0, values.length)
                .mapToDouble(n -> Math.abs(values[n]))
                .filter(Double::isFinite)
                .reduce(1, Math::max);
    }
}
