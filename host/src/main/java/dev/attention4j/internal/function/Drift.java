package dev.attention4j.internal.function;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How an expression moves when p and j both grow by one: by a fixed amount, or in some other way. */
final class Drift {
    private static final double IRREGULAR = Double.NaN;

    private Drift() {}

    /**
     * Returns whether it does not move.
     *
     * @param neverWraps whether no int overflows, so that two which move alike keep their order
     */
    static boolean isNone(Expr root, boolean neverWraps) {
        Map<Expr, Double> drifts = new HashMap<>();
        for (Expr step : Expr.inOrder(List.of(root))) {
            double[] of = step.operands().stream().mapToDouble(drifts::get).toArray();
            double other = Arrays.stream(of).allMatch(drift -> drift == 0) ? 0 : IRREGULAR;
            boolean ofInts = of.length > 0 && step.operands().getLast().type() == Expr.Type.INT;
            boolean alike = ofInts && neverWraps && of[0] == of[of.length - 1];
            drifts.put(
                    step,
                    switch (step.op()) {
                        case POSITION, KEY -> 1.0;
                        case ADD -> of[0] + of[1];
                        case SUBTRACT -> of[0] - of[1];
                        case NEGATE -> -of[0];
                        case LESS, LESS_OR_EQUAL, EQUAL -> alike ? 0 : other;
                        case MIN, MAX -> alike ? of[0] : other;
                        default -> other;
                    });
        }
        return drifts.get(root) == 0;
    }
}
