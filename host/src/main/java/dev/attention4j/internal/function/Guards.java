package dev.attention4j.internal.function;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Finds the pairs at which Java would throw: for an index outside its table, or an int divided by zero. */
final class Guards {
    private Guards() {}

    /** Returns whether a guard fails on the way that is taken to an expression's value. */
    static Expr failure(Expr root) {
        Map<Expr, Expr> failures = new HashMap<>();
        for (Expr step : Expr.inOrder(List.of(root))) {
            failures.put(
                    step, of(step, step.operands().stream().map(failures::get).toList()));
        }
        return failures.get(root);
    }

    private static Expr of(Expr step, List<Expr> inner) {
        if (step.isGuard()) {
            return inner.getFirst().or(step.operand(0).not());
        }
        if (step.op() == Op.SELECT) {
            return inner.getFirst().or(step.operand(0).select(inner.get(1), inner.get(2)));
        }
        if (step.type() == Expr.Type.BOOL && (step.op() == Op.AND || step.op() == Op.OR)) {
            Expr reachesSecond =
                    step.op() == Op.AND ? step.operand(0) : step.operand(0).not();
            return inner.getFirst().or(reachesSecond.and(inner.getLast()));
        }
        return inner.stream().reduce(Expr.FALSE, Expr::or);
    }
}
