package dev.attention4j.internal.function;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Segments;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** A caller's function, as it was read, with what it has captured. */
public final class UserFunction {
    private final Formula formula;
    private final List<Object> captures;
    private final List<Integer> trained;
    private Optional<Diagonals> diagonals = Optional.empty();
    private boolean examined;

    UserFunction(Formula formula, List<Object> captures) {
        this(formula, captures, List.of());
    }

    private UserFunction(Formula formula, List<Object> captures, List<Integer> trained) {
        this.formula = formula;
        this.captures = captures;
        this.trained = trained;
    }

    /** Returns whether every table has its elements on the host. */
    public boolean isOnHost() {
        return tables().stream()
                .noneMatch(table -> table instanceof Tensor tensor && tensor.location() != Tensor.Location.HOST);
    }

    /** Returns whether any thread may call it. */
    public boolean isShareable() {
        return tables().stream().noneMatch(table -> table instanceof Tensor tensor && Segments.isConfined(tensor));
    }

    /** Returns the window that a mask function spells out, if it does so for good. */
    public synchronized Optional<Diagonals> diagonals() {
        if (!examined) {
            diagonals = formula.isFixed() ? Diagonals.of(new MaskBounds(this)) : Optional.empty();
            examined = true;
        }
        return diagonals;
    }

    /** Returns whether the gradient of any table can be asked for. */
    public boolean isTrained() {
        return !trained.isEmpty();
    }

    /** Returns this function with the gradients of some of its tables, which are found by identity. */
    @SuppressWarnings("ReferenceEquality")
    UserFunction training(List<?> wanted) {
        List<Object> tables = tables();
        List<Integer> numbers = new ArrayList<>();
        for (Object table : wanted) {
            String which = "trained table " + (wanted.indexOf(table) + 1);
            int[] found = IntStream.range(0, tables.size())
                    .filter(n -> tables.get(n) == table)
                    .toArray();
            require(
                    found.length > 0,
                    () -> which + " must be an array or a tensor that the score function reads, but is " + table);
            require(TableValues.holdsFloats(table), () -> which + " must hold floats, to have a gradient");
            require(!numbers.contains(found[0]), () -> which + " is given twice");
            Arrays.stream(found).forEach(numbers::add);
        }
        return new UserFunction(formula, captures, List.copyOf(numbers));
    }

    Formula formula() {
        return formula;
    }

    List<Object> captures() {
        return captures;
    }

    /** Returns the numbers of the tables that have a gradient, in its order. */
    List<Integer> trained() {
        return trained;
    }

    /** Returns the arrays and tensors that it reads now. */
    List<Object> tables() {
        return formula.tables().stream()
                .map(table -> table.source().in(captures))
                .toList();
    }
}
