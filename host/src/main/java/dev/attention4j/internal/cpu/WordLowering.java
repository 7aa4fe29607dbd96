package dev.attention4j.internal.cpu;

import dev.attention4j.internal.cpu.Word.Level;
import dev.attention4j.internal.function.Expr;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Turns expressions into {@link Word}s. */
final class WordLowering {
    /**
     * A word that a worker must supply for a leaf. {@link Expr#DISTANCE} is the difference of two, the row's and the
     * column's, which both count from the start of the tile.
     */
    record Supplied(Expr leaf, Word word) {}

    private final Map<Expr, Word> words = new HashMap<>();
    private final List<Supplied> inputs = new ArrayList<>();

    WordLowering(List<Expr> roots) {
        for (Expr step : Expr.inOrder(roots)) {
            words.put(step, lower(step, step.operands().stream().map(words::get).toArray(Word[]::new)));
        }
    }

    Word of(Expr step) {
        return words.get(step);
    }

    List<Supplied> inputs() {
        return inputs;
    }

    private Word lower(Expr step, Word[] x) {
        return switch (step.op()) {
            case CONSTANT -> constant(step);
            case ARGUMENT, BATCH -> input(step, Level.UNIFORM);
            case SLOPE, HEAD, POSITION -> input(step, Level.ROW);
            case KEY -> input(step, Level.COLUMN);
            case SCORE, BIAS -> input(step, Level.PAIR);
            case DISTANCE -> input(step, Level.ROW).minus(input(step, Level.COLUMN));
            case READ ->
                Word.apply(
                        Primitive.READ,
                        step.type(),
                        x[0].op == Primitive.CONSTANT ? Word.apply(Primitive.COPY, x) : x[0]);
            case ADD -> x[0].plus(x[1]);
            case SUBTRACT -> x[0].minus(x[1]);
            case MULTIPLY -> x[0].times(x[1]);
            case DIVIDE -> step.type() == Expr.Type.FLOAT ? x[0].over(x[1]) : WordMath.quotient(x[0], x[1]);
            case NEGATE -> Word.apply(Primitive.NEG, x);
            case ABS -> x[0].abs();
            case REMAINDER -> WordMath.remainder(x[0], x[1]);
            case MIN -> Word.apply(Primitive.MIN, x);
            case MAX -> Word.apply(Primitive.MAX, x);
            case AND -> x[0].and(x[1]);
            case OR -> x[0].or(x[1]);
            case XOR -> Word.apply(Primitive.XOR, x);
            case SHIFT_LEFT -> Word.apply(Primitive.LSHL, x);
            case SHIFT_RIGHT -> Word.apply(Primitive.ASHR, x);
            case SHIFT_RIGHT_UNSIGNED -> Word.apply(Primitive.LSHR, x);
            case EXP -> WordMath.exp(x[0]);
            case LOG -> WordMath.log(x[0]);
            case TANH -> WordMath.tanh(x[0]);
            case SQRT -> Word.apply(Primitive.SQRT, x);
            case FLOOR -> WordMath.floor(x[0]);
            case TO_FLOAT -> x[0].toFloat();
            case TO_INT -> x[0].toInt();
            case LESS -> x[0].less(x[1]);
            case LESS_OR_EQUAL -> x[0].atMost(x[1]);
            case EQUAL -> x[0].isEqual(x[1]);
            case INSIDE -> Word.of(0).atMost(x[0]).and(x[0].less(x[1]));
            case NOT -> Word.apply(Primitive.NOT, x);
            case SELECT -> x[0].select(x[1], x[2]);
        };
    }

    private static Word constant(Expr step) {
        return switch (step.type()) {
            case FLOAT -> Word.of(step.asFloat());
            case INT -> Word.of(step.asInt());
            case BOOL -> Word.of(0).less(Word.of(step.asInt()));
        };
    }

    private Word input(Expr leaf, Level level) {
        Word word = Word.input(leaf.type(), level);
        inputs.add(new Supplied(leaf, word));
        return word;
    }
}
