package dev.attention4j.internal.cpu;

import dev.attention4j.internal.cpu.Word.Level;
import dev.attention4j.internal.cpu.WordLowering.Supplied;
import dev.attention4j.internal.function.Expr;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Arranges the words of some expressions in loops: first over a line of rows, then over a tile's keys, then over their
 * pairs. Each word is computed at its own {@link Level}. One that leaves its loop has a register, which is a float array.
 */
final class LoopPlan {
    /** Words of one level, in the order of their computing. A read of the tables has a loop of its own. */
    record Loop(Level level, List<Word> words) {
        boolean isRead() {
            return words.getFirst().op == Primitive.READ;
        }
    }

    /** The register that holds the scaled products at first, and the first root at last. */
    static final int SCORES = 0;

    /** C2 gives up inlining in a method of many more vector operations, and then boxes the vectors. */
    private static final int MOST_WORDS = 48;

    private final List<Supplied> inputs;
    private final List<Word> results;
    private final List<Loop> loops = new ArrayList<>();
    private final Map<Word, Integer> registers = new HashMap<>();
    private final List<Level> levels = new ArrayList<>(List.of(Level.PAIR));

    LoopPlan(List<Expr> roots) {
        var lowering = new WordLowering(roots);
        inputs = lowering.inputs();
        results = roots.stream().map(root -> lowering.of(root).spread()).toList();
        Set<Word> order = new LinkedHashSet<>();
        Expr.inOrder(roots).forEach(step -> addInOrder(lowering.of(step), order));
        // The first root comes last, since it overwrites the products.
        order.addAll(results.reversed());
        for (Level level : List.of(Level.ROW, Level.COLUMN, Level.PAIR)) {
            order.stream().filter(word -> isComputedAt(level, word)).forEach(word -> append(level, word));
        }
        assignRegisters();
    }

    List<Supplied> inputs() {
        return inputs;
    }

    List<Loop> loops() {
        return loops;
    }

    /** Returns the level of each register. */
    List<Level> levels() {
        return levels;
    }

    boolean hasRegister(Word word) {
        return registers.containsKey(word);
    }

    int register(Word word) {
        return registers.get(word);
    }

    int registerOfRoot(int root) {
        return register(results.get(root));
    }

    private static void addInOrder(Word word, Set<Word> order) {
        if (!order.contains(word)) {
            for (Word operand : word.operands) {
                addInOrder(operand, order);
            }
            order.add(word);
        }
    }

    private static boolean isComputedAt(Level level, Word word) {
        return !word.operands.isEmpty() && level == (word.level == Level.UNIFORM ? Level.ROW : word.level);
    }

    private void append(Level level, Word word) {
        Loop last = loops.isEmpty() ? null : loops.getLast();
        if (last == null
                || last.level != level
                || last.isRead()
                || word.op == Primitive.READ
                || last.words.size() == MOST_WORDS) {
            loops.add(new Loop(level, new ArrayList<>()));
        }
        loops.getLast().words.add(word);
    }

    private void assignRegisters() {
        registers.put(results.getFirst(), SCORES);
        for (Supplied input : inputs) {
            if (input.leaf().equals(Expr.SCORE)) {
                registers.put(input.word(), SCORES);
            }
            keep(input.word());
        }
        results.forEach(this::keep);
        for (Loop loop : loops) {
            loop.words.stream()
                    .flatMap(word -> word.operands.stream())
                    .filter(operand -> operand.op != Primitive.CONSTANT && !loop.words.contains(operand))
                    .forEach(this::keep);
        }
    }

    private void keep(Word word) {
        if (registers.putIfAbsent(word, levels.size()) == null) {
            levels.add(word.level);
        }
    }
}
