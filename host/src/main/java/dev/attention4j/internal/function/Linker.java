package dev.attention4j.internal.function;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Reads the numbers and tables of functions for one call. The tables of each type are laid end to end, trained ones first. */
public final class Linker {
    /**
     * A function's expression with its place among a call's arguments and tables: a key for what is derived from it.
     *
     * @param floats whether each of its tables holds floats
     */
    public record Linked(Expr given, int firstWord, int firstTable, List<Boolean> floats, List<Integer> trained) {
        /** Returns the expression with the call's numbers. A tensor of ints that Java reads as floats is converted. */
        Expr expr() {
            return given.rewrite(step -> switch (step.op()) {
                case ARGUMENT -> Expr.argument(step.type(), firstWord + step.number());
                case READ -> {
                    Expr.Type stored = floats.get(step.number()) ? Expr.Type.FLOAT : Expr.Type.INT;
                    Expr read = Expr.read(stored, firstTable + step.number(), step.operand(0));
                    yield step.type() == Expr.Type.FLOAT ? JavaOps.toFloat(read) : read;
                }
                default -> step;
            });
        }
    }

    private record Placed(Tensor tensor, int start) {}

    private final List<Integer> words = new ArrayList<>();
    private final IdentityHashMap<Object, Placed> placed = new IdentityHashMap<>();
    private final List<Tensor> floats = new ArrayList<>();
    private final List<Tensor> ints = new ArrayList<>();
    private int tables;
    private int trainedElements;

    public Linked link(UserFunction function) {
        Formula formula = function.formula();
        List<Object> values = function.tables();
        for (int table : function.trained()) {
            place(formula.tables().get(table), values.get(table));
            trainedElements = (int) elements(floats);
        }
        List<Placed> places = IntStream.range(0, values.size())
                .mapToObj(table -> place(formula.tables().get(table), values.get(table)))
                .toList();
        var linked = new Linked(
                formula.value(),
                words.size(),
                tables,
                values.stream().map(TableValues::holdsFloats).toList(),
                function.trained());
        for (Formula.Word word : formula.words()) {
            words.add(
                    switch (word) {
                        case Formula.NumberWord(Captured source, Expr.Type type) ->
                            TableValues.word(source.name(), source.in(function.captures()), type);
                        case Formula.StartWord(int table) -> places.get(table).start;
                        case Formula.SizeWord(int table, int axis) ->
                            (int) places.get(table).tensor.size(axis);
                    });
        }
        tables += values.size();
        return linked;
    }

    public List<Integer> words() {
        return List.copyOf(words);
    }

    public List<Tensor> floats() {
        return List.copyOf(floats);
    }

    public List<Tensor> ints() {
        return List.copyOf(ints);
    }

    public int trainedElements() {
        return trainedElements;
    }

    /** Returns a copy on the host of all that was linked. */
    Environment snapshot() {
        return new Environment(words(), joined(DataType.FLOAT32, floats), joined(DataType.INT32, ints));
    }

    /** Returns tables end to end in a new tensor on the heap. */
    public static Tensor join(DataType type, List<Tensor> tables) {
        Tensor all = Tensor.wrap(type, MemorySegment.ofArray(new int[(int) elements(tables)]), elements(tables));
        try {
            layOut(tables, all).forEach(transfer -> transfer.target().copyFrom(transfer.source()));
        } catch (ArithmeticException e) {
            throw new IllegalArgumentException("a function computes with ints, but an int64 table holds more", e);
        }
        return all;
    }

    /** Returns the copies that lay tables end to end. */
    public static List<Transfer> layOut(List<Tensor> tables, Tensor all) {
        List<Transfer> transfers = new ArrayList<>();
        long start = 0;
        for (Tensor table : tables) {
            transfers.add(new Transfer(
                    table, all.slice(0, start, start + table.elements()).reshape(table.shape())));
            start += table.elements();
        }
        return transfers;
    }

    public static long elements(List<Tensor> tables) {
        return tables.stream().mapToLong(Tensor::elements).sum();
    }

    private static Optional<Tensor> joined(DataType type, List<Tensor> tables) {
        return tables.isEmpty() ? Optional.empty() : Optional.of(join(type, tables));
    }

    private Placed place(Formula.Table table, Object value) {
        if (value instanceof Tensor || !placed.containsKey(value)) {
            Tensor tensor = TableValues.of(table, value);
            if (tensor.location() != Tensor.Location.NONE) {
                Tensors.requireUsable("table " + table.source().name(), tensor);
            }
            placed.computeIfAbsent(value, _ -> append(TableValues.holdsFloats(value) ? floats : ints, tensor));
        }
        return placed.get(value);
    }

    private static Placed append(List<Tensor> others, Tensor table) {
        long start = elements(others);
        require(
                start + table.elements() <= TableValues.MOST_ELEMENTS,
                () -> "the tables of a call must have fewer than 2^31 elements of a type, but have "
                        + (start + table.elements()));
        others.add(table);
        return new Placed(table, (int) start);
    }
}
