package dev.attention4j.internal.function;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Differentiates by the chain rule, from the leaves up. A choice stays a choice, so that a NaN on the side which is not taken
 * reaches no derivative.
 */
final class Derivative {
    static final Expr ZERO = Expr.constant(0f);
    private static final Expr ONE = Expr.constant(1f);

    private Derivative() {}

    /** Returns the derivative of a float by one of its parts. */
    static Expr of(Expr root, Expr variable) {
        Map<Expr, Expr> derivatives = new HashMap<>();
        for (Expr step : Expr.inOrder(List.of(root))) {
            List<Expr> inner = step.operands().stream().map(derivatives::get).toList();
            boolean isFlat = step.type() != Expr.Type.FLOAT || inner.stream().allMatch(ZERO::equals);
            derivatives.put(step, step.equals(variable) ? ONE : isFlat ? ZERO : chain(step, inner));
        }
        return derivatives.get(root);
    }

    private static Expr chain(Expr step, List<Expr> inner) {
        Expr a = step.operand(0);
        Expr b = step.operands().getLast();
        Expr da = inner.getFirst();
        Expr db = inner.getLast();
        return switch (step.op()) {
            case ADD -> da.plus(db);
            case SUBTRACT -> da.equals(ZERO) ? db.negate() : da.minus(db);
            case MULTIPLY -> times(b, da).plus(times(a, db));
            case DIVIDE -> times(ONE.over(b), da.minus(times(step, db)));
            case NEGATE -> da.negate();
            case ABS -> a.less(ZERO).select(da.negate(), ZERO.less(a).select(da, ZERO));
            case EXP -> times(step, da);
            case LOG -> times(ONE.over(a), da);
            case TANH -> times(ONE.minus(step.times(step)), da);
            case SQRT -> times(Expr.constant(0.5f).over(step), da);
            case SELECT -> a.select(inner.get(1), db);
            case FLOOR -> ZERO;
            default -> throw new IllegalStateException(step.op() + " has no float operand");
        };
    }

    /** Gathers what all pairs share into one factor, which is then computed once. */
    private static Expr times(Expr factor, Expr derivative) {
        if (derivative.equals(ZERO)) {
            return ZERO;
        }
        if (derivative.op() == Op.SELECT && derivative.operands().contains(ZERO)) {
            // The factor may be infinite just where the derivative is zero, as with sqrt(max(s, 0)).
            return derivative
                    .operand(0)
                    .select(times(factor, derivative.operand(1)), times(factor, derivative.operand(2)));
        }
        if (factor.isUniform()
                && derivative.op() == Op.MULTIPLY
                && derivative.operand(1).isUniform()) {
            return derivative.operand(0).times(factor.times(derivative.operand(1)));
        }
        return factor.times(derivative);
    }
}
