package dev.attention4j.internal.function;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Elements;
import java.util.List;
import java.util.Optional;

/**
 * What expressions read on the host besides their pair.
 *
 * @param floats the float tables, end to end; and {@code ints} the others
 */
public record Environment(List<Integer> arguments, Optional<Tensor> floats, Optional<Tensor> ints) {
    double argument(Expr argument) {
        int word = arguments.get(argument.number());
        return argument.type() == Expr.Type.FLOAT ? (double) Float.intBitsToFloat(word) : (double) word;
    }

    Tensor tables(Expr.Type type) {
        return (type == Expr.Type.FLOAT ? floats : ints).orElseThrow();
    }

    double read(Expr.Type type, long index) {
        Tensor all = tables(type);
        long at = all.origin() + index * Integer.BYTES;
        return type == Expr.Type.FLOAT
                ? (double) Elements.get(all.type(), all.memory(), at)
                : (double) Elements.getInteger(all.type(), all.memory(), at);
    }

    /** Returns whether another snapshot holds the same. */
    boolean isSame(Environment other) {
        return arguments.equals(other.arguments) && areSame(floats, other.floats) && areSame(ints, other.ints);
    }

    private static boolean areSame(Optional<Tensor> one, Optional<Tensor> other) {
        return one.isPresent() == other.isPresent()
                && (one.isEmpty()
                        || one.get().memory().mismatch(other.orElseThrow().memory()) < 0);
    }
}
