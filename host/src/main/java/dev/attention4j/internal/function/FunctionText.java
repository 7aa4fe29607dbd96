package dev.attention4j.internal.function;

import dev.attention4j.ScoreFunction;
import dev.attention4j.Tensor;
import dev.attention4j.VisibleFunction;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;

/** Functions that are given as the text of a Java expression, over named tables. */
public final class FunctionText {
    private FunctionText() {}

    /**
     * Reads a score function.
     *
     * @throws IllegalArgumentException naming the mistake and its column
     */
    public static ScoreFunction score(String text, Map<String, Tensor> tables) {
        var written = new Written(text, new TextParser(text, tables, true).parse());
        return new ReadScore(written, written.function);
    }

    /** Reads a mask function, likewise. */
    public static VisibleFunction visible(String text, Map<String, Tensor> tables) {
        var written = new Written(text, new TextParser(text, tables, false).parse());
        return new ReadVisible(written, written.function, false);
    }

    /** Returns the names of the tables that a function from this class reads. */
    public static List<String> tablesOf(Object function) {
        UserFunction read =
                function instanceof ReadScore score ? score.function() : ((ReadVisible) function).function();
        return read.formula().tables().stream()
                .map(table -> table.source().name())
                .toList();
    }

    /** Stands where a lambda would, and evaluates the expression in float64 on the tables as they are at its first call. */
    @SuppressWarnings("serial") // Never serialised.
    private static final class Written implements ScoreFunction, VisibleFunction {
        private record Steps(Evaluator evaluator, Expr value, Expr failure) {}

        private final String text;
        private final UserFunction function;
        private volatile Steps steps;

        Written(String text, UserFunction function) {
            this.text = text;
            this.function = function;
        }

        @Override
        public double apply(float s, int b, int h, int p, int j) {
            Steps known = steps == null ? link() : steps;
            ToDoubleFunction<Expr> values = known.evaluator.at(new Evaluator.Pair(s, b, h, p, j));
            if (values.applyAsDouble(known.failure) != 0) {
                throw new IndexOutOfBoundsException("in " + text);
            }
            return values.applyAsDouble(known.value);
        }

        @Override
        public boolean test(int b, int h, int p, int j) {
            return apply(0, b, h, p, j) != 0;
        }

        @Override
        public String toString() {
            return text;
        }

        private Steps link() {
            var linker = new Linker();
            Expr value = linker.link(function).expr();
            Expr failure = Guards.failure(value);
            steps = new Steps(new Evaluator(List.of(value, failure), linker.snapshot()), value, failure);
            return steps;
        }
    }
}
