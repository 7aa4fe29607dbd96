package dev.attention4j.internal.function;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.ScoreFunction;
import dev.attention4j.VisibleFunction;
import java.util.ArrayList;
import java.util.List;

/** Joins functions into one, and lets them see other positions than the indices that the engines count. */
public final class Substitution {
    private final ScoreFunction position;
    private final List<Object> captures = new ArrayList<>();
    private final List<Formula.Word> words = new ArrayList<>();
    private final List<Formula.Table> tables = new ArrayList<>();
    private final Expr ofQuery;
    private final Expr ofKey;

    private Substitution(ScoreFunction position) {
        this.position = position;
        Expr widened = add(ReadScore.of(position).function());
        ofQuery = widened.operand(0);
        ofKey = ofQuery.rewrite(step -> step.op() == Op.POSITION ? Expr.KEY : step);
    }

    /**
     * Returns the function that applies some others in turn.
     *
     * @param position an int that depends only on {@code b} and {@code p}: the position of the token with that index
     */
    public static ScoreFunction score(List<ScoreFunction> steps, ScoreFunction position) {
        var all = new Substitution(position);
        Expr value = Expr.SCORE;
        for (ScoreFunction step : steps) {
            value = all.atPositions(ReadScore.of(step).function(), value);
        }
        ScoreFunction called = (s, b, h, p, j) -> {
            double score = s;
            for (ScoreFunction step : steps) {
                score = step.apply((float) score, b, h, all.positionOf(b, p), all.positionOf(b, j));
            }
            return score;
        };
        return new ReadScore(called, all.function(value));
    }

    /** Returns the function that shows what {@code ofIndices} does, and at their positions all the others too. */
    public static VisibleFunction visible(
            VisibleFunction ofIndices, List<VisibleFunction> others, ScoreFunction position) {
        var all = new Substitution(position);
        Expr value = all.add(ReadVisible.of(ofIndices).function());
        for (VisibleFunction other : others) {
            value = value.and(all.atPositions(ReadVisible.of(other).function(), Expr.SCORE));
        }
        VisibleFunction called = (b, h, p, j) -> ofIndices.test(b, h, p, j)
                && others.stream().allMatch(other -> other.test(b, h, all.positionOf(b, p), all.positionOf(b, j)));
        return new ReadVisible(called, all.function(value), true);
    }

    private int positionOf(int batch, int index) {
        return (int) position.apply(0, batch, 0, index, 0);
    }

    private Expr atPositions(UserFunction function, Expr score) {
        return add(function).rewrite(step -> switch (step.op()) {
            case SCORE -> score;
            case POSITION -> ofQuery;
            case KEY -> ofKey;
            default -> step;
        });
    }

    /** Takes over what a function has captured, and returns its value in the new numbering. */
    private Expr add(UserFunction function) {
        Formula formula = function.formula();
        int firstWord = words.size();
        int firstTable = tables.size();
        for (Formula.Word word : formula.words()) {
            words.add(
                    switch (word) {
                        case Formula.NumberWord(Captured source, Expr.Type type) ->
                            new Formula.NumberWord(moved(source), type);
                        case Formula.StartWord(int table) -> new Formula.StartWord(firstTable + table);
                        case Formula.SizeWord(int table, int axis) -> new Formula.SizeWord(firstTable + table, axis);
                    });
        }
        formula.tables().forEach(table -> tables.add(new Formula.Table(moved(table.source()), table.rank())));
        captures.addAll(function.captures());
        return formula.value().rewrite(step -> switch (step.op()) {
            case ARGUMENT -> Expr.argument(step.type(), firstWord + step.number());
            case READ -> Expr.read(step.type(), firstTable + step.number(), step.operand(0));
            default -> step;
        });
    }

    private Captured moved(Captured source) {
        return switch (source) {
            case Captured.Variable(int index, String name) -> new Captured.Variable(captures.size() + index, name);
            case Captured.Member member -> new Captured.Member(member.owner().map(this::moved), member.field());
        };
    }

    private UserFunction function(Expr value) {
        require(
                words.size() <= Formula.MOST_WORDS,
                () -> "a function may capture " + Formula.MOST_WORDS + " numbers, but with those of the cache captures "
                        + words.size() + "; put them in an array");
        return new UserFunction(new Formula(value, List.copyOf(words), List.copyOf(tables)), captures);
    }
}
