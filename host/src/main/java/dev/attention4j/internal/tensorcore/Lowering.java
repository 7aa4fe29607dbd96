package dev.attention4j.internal.tensorcore;

import dev.attention4j.internal.function.Expr;
import dev.attention4j.internal.function.Op;
import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Pair;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.ScoreCode.Dependence;
import dev.attention4j.kernels.ptx.Elementary;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Value;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * Emits the instructions of expressions at a {@link Pair}. Which operations are fused follows from the expression alone,
 * so forward, backward and decode give a score the same bits.
 */
final class Lowering {
    /** From so many instructions on, fetching a diagonal's value from another lane costs less than computing it. */
    private static final int WORTH_A_SHUFFLE = 4;

    private final Map<Expr, Dependence> dependences = new HashMap<>();
    private final Set<Expr> costly = new HashSet<>();

    Lowering(List<Expr> roots) {
        for (Expr step : Expr.inOrder(roots)) {
            dependences.put(step, dependenceOf(step));
            if (dependence(step).diagonal() && instructions(step, part -> !part.isUniform()) >= WORTH_A_SHUFFLE) {
                costly.add(step);
            }
        }
    }

    static Dependence dependenceOf(Expr step) {
        boolean position = step.dependsOn(Op.POSITION);
        boolean key = step.dependsOn(Op.KEY);
        boolean score = step.dependsOn(Op.SCORE) || step.dependsOn(Op.BIAS);
        return new Dependence(
                step.dependsOn(Op.HEAD) || step.dependsOn(Op.SLOPE),
                position,
                key,
                score,
                position && key && !score && step.isAlongDiagonals());
    }

    /** Returns about how many instructions some of the parts of an expression take. */
    static int instructions(Expr root, Predicate<Expr> counts) {
        return Expr.inOrder(List.of(root)).stream()
                .filter(counts)
                .mapToInt(step -> switch (step.op()) {
                    case TANH, LOG -> 10;
                    case DIVIDE, REMAINDER, EXP, SQRT, READ -> 4;
                    default -> step.operands().isEmpty() ? 0 : 1;
                })
                .sum();
    }

    Dependence dependence(Expr step) {
        return dependences.get(step);
    }

    F32 real(Expr step, Pair pair) {
        return (F32) value(step, pair);
    }

    I32 integer(Expr step, Pair pair) {
        return (I32) value(step, pair);
    }

    private Pred truth(Expr step, Pair pair) {
        return (Pred) value(step, pair);
    }

    private Value value(Expr step, Pair pair) {
        Function<Pair, Value> code = at -> switch (step.type()) {
            case FLOAT -> emitReal(step, at);
            case INT -> emitInteger(step, at);
            case BOOL -> emitTruth(step, at);
        };
        return costly.contains(step)
                ? pair.onceInWarp(step, dependence(step), code)
                : pair.once(step, dependence(step), code);
    }

    private F32 emitReal(Expr step, Pair pair) {
        Ptx ptx = pair.key().ptx();
        IntFunction<F32> of = n -> real(step.operand(n), pair);
        // What does not come from a score may be cast to an int or compared, where the last bit counts.
        var math = new Elementary(pair.variant().isSplit() || !dependence(step).score());
        return switch (step.op()) {
            case CONSTANT -> ptx.of(step.asFloat());
            case ARGUMENT -> Arguments.word(ptx, step.number()).asFloat();
            case BIAS -> pair.bias();
            case SLOPE -> pair.slope();
            case DISTANCE -> pair.distance();
            case READ -> read(Operand.FLOAT_TABLES, step, pair).asFloat();
            case ADD, SUBTRACT -> sum(step, pair);
            case SCORE, MULTIPLY -> factors(step, pair).product();
            case DIVIDE -> isProduct(step) ? factors(step, pair).product() : math.divide(of.apply(0), of.apply(1));
            case NEGATE -> of.apply(0).negate();
            case ABS -> of.apply(0).abs();
            case EXP -> math.exp(of.apply(0));
            case LOG -> math.log(of.apply(0));
            case TANH -> new Elementary(pair.variant().isSplit()).tanh(of.apply(0));
            case SQRT -> math.sqrt(of.apply(0));
            case FLOOR -> of.apply(0).floor();
            case TO_FLOAT -> integer(step.operand(0), pair).toFloat();
            case SELECT -> truth(step.operand(0), pair).select(of.apply(1), of.apply(2));
            default -> throw unknown(step);
        };
    }

    private I32 emitInteger(Expr step, Pair pair) {
        Ptx ptx = pair.key().ptx();
        IntFunction<I32> of = n -> integer(step.operand(n), pair);
        return switch (step.op()) {
            case CONSTANT -> ptx.of(step.asInt());
            case ARGUMENT -> Arguments.word(ptx, step.number());
            case BATCH -> pair.batch();
            case HEAD -> pair.query().head();
            case POSITION -> pair.position();
            case KEY -> pair.key();
            case READ -> read(Operand.INT_TABLES, step, pair);
            case ADD -> of.apply(0).plus(of.apply(1));
            case SUBTRACT -> of.apply(0).minus(of.apply(1));
            case MULTIPLY -> of.apply(0).times(of.apply(1));
            case DIVIDE -> quotient(step, pair);
            case REMAINDER -> of.apply(0).minus(quotient(step, pair).times(of.apply(1)));
            case NEGATE -> of.apply(0).negate();
            case ABS -> of.apply(0).abs();
            case MIN -> of.apply(0).min(of.apply(1));
            case MAX -> of.apply(0).max(of.apply(1));
            case AND -> of.apply(0).and(of.apply(1));
            case OR -> of.apply(0).or(of.apply(1));
            case XOR -> of.apply(0).xor(of.apply(1));
            case SHIFT_LEFT -> of.apply(0).shl(of.apply(1));
            case SHIFT_RIGHT -> of.apply(0).signedShr(of.apply(1));
            case SHIFT_RIGHT_UNSIGNED -> of.apply(0).shr(of.apply(1));
            case TO_INT -> real(step.operand(0), pair).toInt();
            case SELECT -> truth(step.operand(0), pair).select(of.apply(1), of.apply(2));
            default -> throw unknown(step);
        };
    }

    private Pred emitTruth(Expr step, Pair pair) {
        IntFunction<Pred> of = n -> truth(step.operand(n), pair);
        return switch (step.op()) {
            case CONSTANT -> pair.key().ptx().of(step.asInt()).ne(0);
            case AND -> of.apply(0).and(of.apply(1));
            case OR -> of.apply(0).or(of.apply(1));
            case XOR -> of.apply(0).xor(of.apply(1));
            case NOT -> of.apply(0).not();
            default ->
                step.operand(0).type() == Expr.Type.FLOAT
                        ? compared(step, real(step.operand(0), pair), real(step.operand(1), pair))
                        : compared(step, integer(step.operand(0), pair), integer(step.operand(1), pair));
        };
    }

    private static Pred compared(Expr step, F32 a, F32 b) {
        return switch (step.op()) {
            case LESS -> b.gt(a);
            case LESS_OR_EQUAL -> b.ge(a);
            case EQUAL -> a.eq(b);
            default -> throw unknown(step);
        };
    }

    private static Pred compared(Expr step, I32 a, I32 b) {
        return switch (step.op()) {
            case LESS -> a.lt(b);
            case LESS_OR_EQUAL -> b.ge(a);
            case EQUAL -> a.eq(b);
            case INSIDE -> a.geUnsigned(b).not();
            default -> throw unknown(step);
        };
    }

    private I32 read(Operand tables, Expr step, Pair pair) {
        return tables.address(pair.key().ptx())
                .plus(integer(step.operand(0), pair), Integer.BYTES)
                .loadInt();
    }

    private I32 quotient(Expr step, Pair pair) {
        I32 dividend = integer(step.operand(0), pair);
        Expr divisor = step.operand(1);
        return divisor.op() == Op.CONSTANT && divisor.asInt() > 0
                ? dividend.signedDiv(divisor.asInt())
                : dividend.signedDiv(integer(divisor, pair));
    }

    private record Factors(F32 left, F32 right) {
        F32 product() {
            return left.times(right);
        }
    }

    /** A product that comes from the score is fused with the sum. Others are computed for many pairs at once. */
    private F32 sum(Expr step, Pair pair) {
        UnaryOperator<F32> signed = value -> step.op() == Op.ADD ? value : value.negate();
        Expr a = step.operand(0);
        Expr b = step.operand(1);
        if (isProduct(a)) {
            Factors factors = factors(a, pair);
            return factors.left.fma(factors.right, signed.apply(real(b, pair)));
        }
        if (isProduct(b)) {
            Factors factors = factors(b, pair);
            return signed.apply(factors.left).fma(factors.right, real(a, pair));
        }
        return real(a, pair).plus(signed.apply(real(b, pair)));
    }

    /** Returns whether it comes from the score, and is a product or a quotient by what all pairs share. */
    private boolean isProduct(Expr step) {
        return dependence(step).score()
                && (step.op() == Op.SCORE
                        || step.op() == Op.MULTIPLY
                        || (step.op() == Op.DIVIDE && step.operand(1).isUniform()));
    }

    /** The scale joins a factor that all pairs share. */
    private Factors factors(Expr step, Pair pair) {
        F32 scale = Scalar.SCALE.asFloat(pair.key().ptx());
        if (step.op() == Op.SCORE) {
            return new Factors(pair.product(), scale);
        }
        boolean swapped = step.op() == Op.MULTIPLY && step.operand(0).isUniform();
        Expr left = step.operand(swapped ? 1 : 0);
        Expr right = step.operand(swapped ? 0 : 1);
        boolean scaled = left.op() == Op.SCORE && right.isUniform();
        F32 factor = (F32) pair.once(List.of(step), dependence(right), at -> {
            F32 given = real(right, at);
            F32 plain = step.op() == Op.DIVIDE
                    ? new Elementary(true).divide(given.ptx().of(1f), given)
                    : given;
            return scaled ? withoutOverflow(scale, plain) : plain;
        });
        return new Factors(scaled ? pair.product() : real(left, pair), factor);
    }

    /** Stays finite if the factor is, so that a product of zero still gives zero. */
    private static F32 withoutOverflow(F32 scale, F32 factor) {
        F32 product = scale.times(factor);
        return product.isFinite()
                .or(factor.isFinite().not())
                .select(product, product.bits().minus(1).asFloat());
    }

    private static IllegalArgumentException unknown(Expr step) {
        return new IllegalArgumentException(step.op() + " gives no " + step.type());
    }
}
