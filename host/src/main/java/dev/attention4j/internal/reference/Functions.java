package dev.attention4j.internal.reference;

import dev.attention4j.internal.function.Environment;
import dev.attention4j.internal.function.Evaluator;
import dev.attention4j.internal.function.Expr;
import dev.attention4j.internal.function.ScoreProgram;
import dev.attention4j.internal.function.Scoring;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Optional;
import java.util.function.ToDoubleFunction;

/** The caller's own score and mask functions, called as they are. Only the derivatives come from their translation. */
final class Functions {
    /** What a pair adds to an element of the tables' gradient, for each unit of its score's gradient. */
    record Share(int index, double partial) {}

    record Derivatives(double byScore, List<Share> shares) {
        static final Derivatives OF_NOTHING = new Derivatives(1, List.of());
    }

    private final Optional<Scoring> scoring;
    private final Problem problem;
    private final Optional<ScoreProgram> derived;
    private final Optional<Evaluator> evaluator;

    Functions(Problem problem) {
        this.problem = problem;
        scoring = problem.scoring();
        derived = scoring.filter(
                        it -> it.score().isPresent() && !problem.gradients().isEmpty())
                .map(Scoring::ofFunction);
        evaluator = derived.map(program -> new Evaluator(
                program.roots(),
                new Environment(
                        scoring.orElseThrow().arguments(),
                        Optional.ofNullable(problem.tensor(Slot.FLOAT_TABLES)),
                        Optional.ofNullable(problem.tensor(Slot.INT_TABLES)))));
    }

    double softcap() {
        return scoring.map(Scoring::softcap).orElse(0f);
    }

    /** Returns the score that the functions leave: −∞ if they hide the key, and NaN if one reads outside a table. */
    double apply(double score, Weights.Place place, int key) {
        if (scoring.isEmpty()) {
            return score;
        }
        int b = scoring.get().firstBatch() + place.batch();
        int h = scoring.get().firstHead() + place.head();
        int p = (int) place.position(problem);
        try {
            if (scoring.get()
                    .visible()
                    .filter(visible -> !visible.test(b, h, p, key))
                    .isPresent()) {
                return Double.NEGATIVE_INFINITY;
            }
            return scoring.get()
                    .score()
                    .map(function -> function.apply((float) score, b, h, p, key))
                    .orElse(score);
        } catch (IndexOutOfBoundsException | ArithmeticException e) {
            return Double.NaN;
        }
    }

    /** Returns the derivatives of the score function, given the score that it took. */
    Derivatives derivatives(double score, Weights.Place place, int key) {
        if (derived.isEmpty()) {
            return Derivatives.OF_NOTHING;
        }
        ToDoubleFunction<Expr> values = evaluator
                .orElseThrow()
                .at(new Evaluator.Pair((float) score, place.batch(), place.head(), (int) place.position(problem), key));
        return new Derivatives(
                values.applyAsDouble(derived.get().byScore()),
                derived.get().terms().stream()
                        .map(term -> new Share(
                                (int) values.applyAsDouble(term.index()), values.applyAsDouble(term.partial())))
                        .toList());
    }
}
