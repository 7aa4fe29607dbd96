package dev.attention4j.internal.function;

/** Rewrites one step whose operands are already simple. Booleans keep their order, so that Java's short circuits show. */
final class Simplifier {
    private Simplifier() {}

    static Expr simplify(Expr step) {
        if (step.operands().stream().allMatch(Simplifier::isConstant)) {
            return fold(step);
        }
        Expr a = step.operand(0);
        Expr b = step.operands().get(Math.min(1, step.operands().size() - 1));
        return switch (step.op()) {
            case ADD -> is(a, 0) ? b : is(b, 0) ? a : step;
            case SUBTRACT, SHIFT_LEFT, SHIFT_RIGHT, SHIFT_RIGHT_UNSIGNED -> is(b, 0) ? a : step;
            case MULTIPLY -> is(a, 1) ? b : is(b, 1) ? a : step;
            case DIVIDE -> is(b, 1) ? a : step;
            case NEGATE, NOT -> a.op() == step.op() ? a.operand(0) : step;
            case AND -> step.type() == Expr.Type.BOOL ? logic(step, Expr.TRUE, a, b) : step;
            case OR -> step.type() == Expr.Type.BOOL ? logic(step, Expr.FALSE, a, b) : step;
            case EQUAL ->
                isChoiceOfConstant(a) && isConstant(b)
                        ? a.operand(0)
                                .select(a.operand(1).isEqual(b), a.operand(2).isEqual(b))
                        : step;
            case SELECT -> choice(step, a, b, step.operand(2));
            default -> step;
        };
    }

    private static Expr fold(Expr step) {
        double[] values =
                step.operands().stream().mapToDouble(Evaluator::valueOf).toArray();
        double value = Evaluator.apply(step, values[0], values[values.length / 2], values[values.length - 1]);
        return switch (step.type()) {
            case FLOAT -> Expr.constant((float) value);
            case INT -> Expr.constant((int) value);
            case BOOL -> value != 0 ? Expr.TRUE : Expr.FALSE;
        };
    }

    private static Expr logic(Expr step, Expr neutral, Expr a, Expr b) {
        if (a.equals(neutral) || b.equals(neutral) || a.equals(b)) {
            return a.equals(neutral) ? b : a;
        }
        return isConstant(a) ? a : isConstant(b) ? b : step;
    }

    private static Expr choice(Expr step, Expr test, Expr yes, Expr no) {
        if (isConstant(test) || yes.equals(no)) {
            return test.equals(Expr.TRUE) ? yes : no;
        }
        if (test.op() == Op.NOT) {
            return test.operand(0).select(no, yes);
        }
        if (step.type() == Expr.Type.BOOL) {
            return yes.equals(Expr.TRUE)
                    ? test.or(no)
                    : no.equals(Expr.TRUE)
                            ? test.not().or(yes)
                            : test.and(yes).or(test.not().and(no));
        }
        if (isChoice(yes) && yes.operands().subList(1, 3).contains(no)) {
            boolean first = yes.operand(2).equals(no);
            return test.and(first ? yes.operand(0) : yes.operand(0).not()).select(yes.operand(first ? 1 : 2), no);
        }
        if (isChoice(no) && no.operands().subList(1, 3).contains(yes)) {
            boolean first = no.operand(1).equals(yes);
            return test.or(first ? no.operand(0) : no.operand(0).not()).select(yes, no.operand(first ? 2 : 1));
        }
        return step;
    }

    /** Bytecode has no booleans, but chooses between 1 and 0, and compares that with 0. */
    private static boolean isChoiceOfConstant(Expr expr) {
        return isChoice(expr) && (isConstant(expr.operand(1)) || isConstant(expr.operand(2)));
    }

    private static boolean isChoice(Expr expr) {
        return expr.op() == Op.SELECT && !expr.isGuard();
    }

    private static boolean isConstant(Expr expr) {
        return expr.op() == Op.CONSTANT;
    }

    private static boolean is(Expr expr, int value) {
        return isConstant(expr) && Evaluator.valueOf(expr) == value;
    }
}
