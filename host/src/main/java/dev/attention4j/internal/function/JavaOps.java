package dev.attention4j.internal.function;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** Java's operators and {@link Math}'s methods as expressions, for lambdas and for text alike. */
final class JavaOps {
    /** The methods of {@link Math} that can be called, each with its number of arguments. */
    static final Map<String, Integer> METHODS = new TreeMap<>(Map.of(
            "abs",
            1,
            "exp",
            1,
            "log",
            1,
            "sqrt",
            1,
            "tanh",
            1,
            "min",
            2,
            "max",
            2,
            "floorDiv",
            2,
            "floorMod",
            2,
            "clamp",
            3));

    private static final Expr ZERO = Expr.constant(0);

    private JavaOps() {}

    /** Applies an arithmetic, bit or comparing operation to two numbers, which become floats if either is one. */
    static Expr binary(Op op, Expr left, Expr right) {
        boolean ofInts = left.type() == Expr.Type.INT && right.type() == Expr.Type.INT;
        Expr a = ofInts ? left : toFloat(left);
        Expr b = ofInts ? right : toFloat(right);
        return switch (op) {
            case DIVIDE -> a.over(ofInts ? divisor(b) : b);
            case REMAINDER -> ofInts ? Expr.apply(op, a, divisor(b)) : remainder(a, b);
            case SHIFT_LEFT, SHIFT_RIGHT, SHIFT_RIGHT_UNSIGNED ->
                Expr.apply(op, a, b.and(Expr.constant(Integer.SIZE - 1)));
            case MIN -> ofInts ? Expr.apply(op, a, b) : b.less(a).or(isNaN(b)).select(b, a);
            case MAX -> ofInts ? Expr.apply(op, a, b) : a.less(b).or(isNaN(b)).select(b, a);
            default -> Expr.apply(op, a, b);
        };
    }

    /** Calls one of the {@link #METHODS}. Those that round down take only ints. */
    static Expr call(String method, List<Expr> arguments) {
        Expr a = arguments.getFirst();
        Expr b = arguments.getLast();
        return switch (method) {
            case "abs" -> a.abs();
            case "min" -> binary(Op.MIN, a, b);
            case "max" -> binary(Op.MAX, a, b);
            case "clamp" -> binary(Op.MIN, binary(Op.MAX, a, arguments.get(1)), b);
            case "floorDiv" -> binary(Op.DIVIDE, a, b).minus(toInt(roundsUp(a, b)));
            case "floorMod" -> binary(Op.REMAINDER, a, b).plus(roundsUp(a, b).select(b, ZERO));
            default -> Expr.apply(Op.valueOf(method.toUpperCase(Locale.ROOT)), toFloat(a));
        };
    }

    static Expr toFloat(Expr number) {
        return number.type() == Expr.Type.INT ? Expr.apply(Op.TO_FLOAT, number) : number;
    }

    static Expr toInt(Expr value) {
        return switch (value.type()) {
            case FLOAT -> Expr.apply(Op.TO_INT, value);
            case INT -> value;
            case BOOL -> value.select(Expr.constant(1), ZERO);
        };
    }

    static Expr isTrue(Expr number) {
        return number.isEqual(ZERO).not();
    }

    private static Expr divisor(Expr divisor) {
        return Expr.guard(isTrue(divisor), divisor, 1);
    }

    /** Returns whether a quotient is negative and not whole. */
    private static Expr roundsUp(Expr a, Expr b) {
        return isTrue(binary(Op.REMAINDER, a, b)).and(Expr.apply(Op.XOR, a, b).less(ZERO));
    }

    private static Expr remainder(Expr a, Expr b) {
        Expr whole = Expr.apply(Op.FLOOR, a.abs().over(b.abs()));
        Expr rest = a.abs().minus(whole.times(b.abs()));
        return a.abs().less(b.abs()).select(a, a.less(Derivative.ZERO).select(rest.negate(), rest));
    }

    private static Expr isNaN(Expr value) {
        return value.isEqual(value).not();
    }
}
