package dev.attention4j.internal.function;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The steps of some expressions in an order of evaluation, numbered so that their values fit an array. */
final class Schedule {
    private final Expr[] steps;
    private final int[][] operands;
    private final Map<Expr, Integer> numbers = new HashMap<>();

    Schedule(List<Expr> roots) {
        steps = Expr.inOrder(roots).toArray(Expr[]::new);
        operands = new int[steps.length][3];
        for (int n = 0; n < steps.length; n++) {
            numbers.put(steps[n], n);
            for (int k = 0; k < steps[n].operands().size(); k++) {
                operands[n][k] = numberOf(steps[n].operand(k));
            }
        }
    }

    int size() {
        return steps.length;
    }

    Expr step(int n) {
        return steps[n];
    }

    /** Returns the number of one of a step's three operands, or 0 if it has fewer. */
    int operand(int n, int k) {
        return operands[n][k];
    }

    int numberOf(Expr step) {
        return numbers.get(step);
    }
}
