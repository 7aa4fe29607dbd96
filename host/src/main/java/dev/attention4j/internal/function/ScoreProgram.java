package dev.attention4j.internal.function;

import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * All that happens to a score after the scale, with its derivatives. It holds no run-time value, so it is the key of the code
 * that engines make of it. It can be evaluated at any pair, within the problem or not, and reads nothing outside the tables.
 *
 * @param value the score; −∞ hides the key
 * @param byScore its derivative by {@link Op#SCORE}. Like the others, it may be anything where the key is hidden.
 * @param byBias that by {@link Op#BIAS}
 * @param terms one for each read of a table whose gradient can be asked for
 * @param arguments the number of its run-time words
 */
public record ScoreProgram(Expr value, Expr byScore, Expr byBias, List<Term> terms, int arguments) {
    public static final int MOST_ARGUMENTS = 64;

    /** Says that a pair adds its score's gradient, times {@code partial}, to element {@code index} of the tables' gradient. */
    public record Term(Expr index, Expr partial) {}

    /** Derives the derivatives of a value, by the tables of these numbers too. */
    static ScoreProgram of(Expr value, Set<Integer> trained, int arguments) {
        List<Term> terms = Expr.inOrder(List.of(value)).stream()
                .filter(step -> step.op() == Op.READ && trained.contains(step.number()))
                .map(read -> new Term(read.operand(0), Derivative.of(value, read)))
                .filter(term -> !term.partial.equals(Derivative.ZERO))
                .toList();
        return new ScoreProgram(
                value, Derivative.of(value, Expr.SCORE), Derivative.of(value, Expr.BIAS), terms, arguments);
    }

    /** Returns the value, the derivatives, and each term's index and partial. */
    public List<Expr> roots() {
        return Stream.concat(
                        Stream.of(value, byScore, byBias),
                        terms.stream().flatMap(term -> Stream.of(term.index, term.partial)))
                .toList();
    }

    /** Returns the same with another value where a condition holds. Derivatives then do not matter. */
    ScoreProgram replaced(Expr condition, float by) {
        return new ScoreProgram(condition.select(Expr.constant(by), value), byScore, byBias, terms, arguments);
    }
}
