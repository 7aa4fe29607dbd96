package dev.attention4j.internal.function;

import java.util.List;
import java.util.function.ToDoubleFunction;

/** Computes expressions for one pair at a time, with floats in float64. Safe between threads. */
public final class Evaluator {
    /** The leaves that tell one pair from another. */
    public record Pair(double score, double bias, double slope, int batch, int head, long position, int key) {
        public Pair(double score, int batch, int head, int position, int key) {
            this(score, 0, 0, batch, head, position, key);
        }
    }

    private final Schedule schedule;
    private final Environment environment;

    public Evaluator(List<Expr> roots, Environment environment) {
        this.schedule = new Schedule(roots);
        this.environment = environment;
    }

    /** Returns the value at a pair of any of the roots. A boolean is 0 or 1. */
    public ToDoubleFunction<Expr> at(Pair pair) {
        double[] values = new double[schedule.size()];
        for (int n = 0; n < values.length; n++) {
            Expr step = schedule.step(n);
            double first = values[schedule.operand(n, 0)];
            values[n] = switch (step.op()) {
                case CONSTANT -> valueOf(step);
                case ARGUMENT -> environment.argument(step);
                case SCORE -> pair.score;
                case BIAS -> pair.bias;
                case SLOPE -> pair.slope;
                case DISTANCE -> (double) (pair.position - pair.key);
                case BATCH -> pair.batch;
                case HEAD -> pair.head;
                case POSITION -> (int) pair.position;
                case KEY -> pair.key;
                case READ -> environment.read(step.type(), (long) first);
                default -> apply(step, first, values[schedule.operand(n, 1)], values[schedule.operand(n, 2)]);
            };
        }
        return root -> values[schedule.numberOf(root)];
    }

    static double valueOf(Expr constant) {
        return constant.type() == Expr.Type.FLOAT ? (double) constant.asFloat() : (double) constant.asInt();
    }

    /** Returns the value of a step that is no leaf and no read, given those of the operands that it has. */
    static double apply(Expr step, double a, double b, double c) {
        boolean ofFloats = step.type() == Expr.Type.FLOAT;
        int x = (int) a;
        int y = (int) b;
        return switch (step.op()) {
            case ADD -> ofFloats ? a + b : x + y;
            case SUBTRACT -> ofFloats ? a - b : x - y;
            case MULTIPLY -> ofFloats ? a * b : x * y;
            case DIVIDE -> ofFloats ? a / b : quotient(x, y);
            case NEGATE -> ofFloats ? -a : -x;
            case ABS -> ofFloats ? Math.abs(a) : Math.abs(x);
            case REMAINDER -> x % y;
            case MIN -> Math.min(x, y);
            case MAX -> Math.max(x, y);
            case AND -> x & y;
            case OR -> x | y;
            case XOR -> x ^ y;
            case SHIFT_LEFT -> x << y;
            case SHIFT_RIGHT -> x >> y;
            case SHIFT_RIGHT_UNSIGNED -> x >>> y;
            case EXP -> Math.exp(a);
            case LOG -> Math.log(a);
            case TANH -> Math.tanh(a);
            case SQRT -> Math.sqrt(a);
            case FLOOR -> Math.floor(a);
            case TO_FLOAT -> (float) x;
            case TO_INT -> x;
            case LESS -> a < b ? 1 : 0;
            case LESS_OR_EQUAL -> a <= b ? 1 : 0;
            case EQUAL -> a == b ? 1 : 0;
            case INSIDE -> x >= 0 && x < y ? 1 : 0;
            case NOT -> 1 - x;
            case SELECT -> x != 0 ? b : c;
            case CONSTANT, ARGUMENT, SCORE, BIAS, SLOPE, DISTANCE, BATCH, HEAD, POSITION, KEY, READ ->
                throw new IllegalArgumentException(step.op() + " does not follow from its operands");
        };
    }

    private static int quotient(int dividend, int divisor) {
        return dividend / divisor;
    }
}
