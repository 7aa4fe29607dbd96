package dev.attention4j.internal.function;

import dev.attention4j.Coverage;
import dev.attention4j.internal.base.Range;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Decides a mask function for whole tiles by interval arithmetic, with its numbers and tables as they were. Safe between threads. */
public final class MaskBounds {
    private final Expr shown;
    private final Expr failure;
    private final Environment environment;
    private final Schedule schedule;
    private final Map<Expr.Type, Extremes> extremes = new ConcurrentHashMap<>();

    /** Reads a function whose tables are on the host. */
    public MaskBounds(UserFunction function) {
        var linker = new Linker();
        shown = linker.link(function).expr();
        failure = Guards.failure(shown);
        environment = linker.snapshot();
        schedule = new Schedule(List.of(shown, failure));
    }

    public boolean dependsOn(Op leaf) {
        return shown.dependsOn(leaf);
    }

    /** Returns whether an index or a divisor has to be checked. */
    public boolean mayFail() {
        return !failure.equals(Expr.FALSE);
    }

    /** Returns whether another has the same expression, numbers and tables. */
    public boolean isSame(MaskBounds other) {
        return shown.equals(other.shown) && environment.isSame(other.environment);
    }

    /** Returns whether, within these ranges, it depends on p and j only through their difference. */
    public boolean isAlongDiagonals(Range batches, Range heads, Range positions, Range keys) {
        return Drift.isNone(shown, false)
                || (Drift.isNone(shown, true)
                        && !Arrays.asList(bounds(batches, heads, positions, keys))
                                .contains(Interval.ANY_INT));
    }

    /** Returns PARTIAL unless it has proved one of the others, and that no pair fails. No range is empty. */
    public Coverage coverage(int batch, int head, Range positions, Range keys) {
        Interval[] bounds = bounds(new Range(batch, batch + 1L), new Range(head, head + 1L), positions, keys);
        Interval result = bounds[schedule.numberOf(shown)];
        if (!result.isPoint() || bounds[schedule.numberOf(failure)].high() != 0) {
            return Coverage.PARTIAL;
        }
        return result.low() == 0 ? Coverage.HIDDEN : Coverage.FULL;
    }

    private Interval[] bounds(Range batches, Range heads, Range positions, Range keys) {
        Interval[] bounds = new Interval[schedule.size()];
        for (int n = 0; n < bounds.length; n++) {
            Expr step = schedule.step(n);
            Interval first = bounds[schedule.operand(n, 0)];
            Interval exact = switch (step.op()) {
                case CONSTANT -> Interval.of(Evaluator.valueOf(step));
                case ARGUMENT -> Interval.of(environment.argument(step));
                case BATCH -> of(batches);
                case HEAD -> of(heads);
                case POSITION -> of(positions);
                case KEY -> of(keys);
                case READ ->
                    extremes.computeIfAbsent(step.type(), type -> new Extremes(environment, type))
                            .at(first);
                default -> apply(step, first, bounds[schedule.operand(n, 1)], bounds[schedule.operand(n, 2)]);
            };
            bounds[n] = step.type() == Expr.Type.FLOAT ? exact.widened() : exact.fitsInt() ? exact : Interval.ANY_INT;
        }
        return bounds;
    }

    private static Interval of(Range range) {
        return new Interval((double) range.from(), (double) (range.to() - 1));
    }

    /** An int's bounds are those of the result before it wraps. */
    private static Interval apply(Expr step, Interval a, Interval b, Interval c) {
        boolean ofFloats = step.type() == Expr.Type.FLOAT;
        return switch (step.op()) {
            case ADD -> new Interval(a.low() + b.low(), a.high() + b.high());
            case SUBTRACT -> new Interval(a.low() - b.high(), a.high() - b.low());
            case MULTIPLY -> a.corners(b, (x, y) -> x * y);
            case DIVIDE ->
                b.contains(0) ? Interval.ANY_FLOAT : a.corners(b, (x, y) -> ofFloats ? x / y : (double) (long) (x / y));
            case NEGATE -> new Interval(-a.high(), -a.low());
            case ABS -> a.abs();
            case REMAINDER -> remainder(a, b);
            case AND, OR, XOR -> bits(step, a, b);
            case SHIFT_LEFT -> a.corners(b, (x, y) -> Math.scalb(x, (int) y));
            case SHIFT_RIGHT_UNSIGNED ->
                a.low() < 0 && (a.high() >= 0 || b.contains(0)) ? Interval.ANY_INT : monotonic(step, a, b);
            case MIN, MAX, SHIFT_RIGHT -> monotonic(step, a, b);
            case EXP, LOG, TANH, SQRT, FLOOR, TO_FLOAT, NOT -> monotonic(step, a, a);
            case TO_INT -> Double.isNaN(a.low()) ? Interval.ANY_INT : monotonic(step, a, a);
            case LESS -> Interval.of(a.high() < b.low(), a.low() >= b.high());
            case LESS_OR_EQUAL -> Interval.of(a.high() <= b.low(), a.low() > b.high());
            case EQUAL ->
                Interval.of(a.isPoint() && b.isPoint() && a.low() == b.low(), a.high() < b.low() || a.low() > b.high());
            case INSIDE -> Interval.of(a.low() >= 0 && a.high() < b.low(), a.high() < 0 || a.low() >= b.high());
            case SELECT -> a.isPoint() ? (a.low() == 0 ? c : b) : b.hull(c);
            case CONSTANT, ARGUMENT, SCORE, BIAS, SLOPE, DISTANCE, BATCH, HEAD, POSITION, KEY, READ ->
                throw new IllegalArgumentException("a mask function has no " + step.op() + " here");
        };
    }

    private static Interval monotonic(Expr step, Interval a, Interval b) {
        return a.corners(b, (x, y) -> Evaluator.apply(step, x, y, 0));
    }

    private static Interval remainder(Interval a, Interval b) {
        double largest = Math.max(1, b.abs().high());
        if (b.isPoint() && (long) (a.low() / largest) == (long) (a.high() / largest)) {
            return new Interval(a.low() % largest, a.high() % largest);
        }
        return new Interval(Math.clamp(a.low(), 1 - largest, 0), Math.clamp(a.high(), 0, largest - 1));
    }

    private static Interval bits(Expr step, Interval a, Interval b) {
        if (step.type() == Expr.Type.BOOL || (a.isPoint() && b.isPoint())) {
            return monotonic(step, a, b);
        }
        if (step.op() == Op.AND && (a.low() >= 0 || b.low() >= 0)) {
            return new Interval(0, Math.min(a.low() >= 0 ? a.high() : b.high(), b.low() >= 0 ? b.high() : a.high()));
        }
        double ones = 2.0 * Integer.highestOneBit((int) Math.max(1, Math.max(a.high(), b.high()))) - 1;
        return a.low() >= 0 && b.low() >= 0 ? new Interval(0, ones) : Interval.ANY_INT;
    }
}
