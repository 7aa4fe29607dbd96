package dev.attention4j.internal.function;

import static dev.attention4j.internal.base.Checks.require;

import java.util.ArrayList;
import java.util.List;

/**
 * A function as an expression, apart from what it has captured. A read carries the number of its table.
 *
 * @param words what each argument is
 */
record Formula(Expr value, List<Word> words, List<Table> tables) {
    static final int MOST_STEPS = 400;
    /** Leaves room for two functions, a chunk's origin and the built-in options. */
    static final int MOST_WORDS = 28;

    /** @param rank the indices that it takes */
    record Table(Captured source, int rank) {}

    sealed interface Word {}

    record NumberWord(Captured source, Expr.Type type) implements Word {}

    /** Where a table starts among all those of its type. */
    record StartWord(int table) implements Word {}

    record SizeWord(int table, int axis) implements Word {}

    /** Returns whether nothing that it reads can change. */
    boolean isFixed() {
        return words.stream().allMatch(word -> word instanceof NumberWord number && number.source.isFixed());
    }

    /** Numbers a function's arguments and tables as it meets them. */
    static final class Builder {
        private final List<Word> words = new ArrayList<>();
        private final List<Table> tables = new ArrayList<>();

        Expr number(Captured source, Expr.Type type) {
            return Expr.argument(type, numberIn(words, new NumberWord(source, type)));
        }

        Expr size(Table table, int axis) {
            return Expr.argument(Expr.Type.INT, numberIn(words, new SizeWord(numberIn(tables, table), axis)));
        }

        Expr element(Table table, Expr.Type type, List<Expr> indices) {
            int number = numberIn(tables, table);
            Expr flat = Expr.argument(Expr.Type.INT, numberIn(words, new StartWord(number)));
            for (int axis = 0; axis < indices.size(); axis++) {
                Expr stride = Expr.constant(1);
                for (int inner = indices.size() - 1; inner > axis; inner--) {
                    stride = stride.times(size(table, inner));
                }
                Expr index = indices.get(axis);
                flat = flat.plus(Expr.guard(Expr.apply(Op.INSIDE, index, size(table, axis)), index, 0)
                        .times(stride));
            }
            return Expr.read(type, number, flat);
        }

        Formula build(Expr value) {
            int steps = Expr.inOrder(List.of(value)).size();
            require(steps <= MOST_STEPS, () -> "a function may have " + MOST_STEPS + " steps, but has " + steps);
            require(
                    words.size() <= MOST_WORDS,
                    () -> "a function may capture " + MOST_WORDS
                            + " numbers, where a table counts as one more than its axes, but captures " + words.size()
                            + "; put them in an array");
            return new Formula(value, List.copyOf(words), List.copyOf(tables));
        }

        private static <T> int numberIn(List<T> list, T element) {
            if (!list.contains(element)) {
                list.add(element);
            }
            return list.indexOf(element);
        }
    }
}
