package dev.attention4j.internal.function;

import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** What a variable, or a place on the JVM's stack, stands for while a function is read. */
sealed interface Symbol {
    /** A primitive: a float for a double too, and an int for the others. */
    record Computed(Expr expr) implements Symbol {}

    /** A captured object or array, or the part of an array that some indices have chosen. */
    record Reference(Captured source, ClassDesc type, List<Expr> indices) implements Symbol {
        Formula.Table table() {
            return new Formula.Table(
                    source, indices.size() + type.descriptorString().lastIndexOf('[') + 1);
        }
    }

    /** The outcome of comparing floats or longs, for the branch that follows. */
    record Ordering(Expr left, Expr right, boolean nanIsLess) implements Symbol {}

    /** The array in which {@code Tensor.get} takes its indices. */
    record Indices(List<Expr> indices) implements Symbol {}

    static Symbol of(Captured source, ClassDesc type, Formula.Builder builder) {
        return type.isPrimitive()
                ? new Computed(builder.number(source, typeOf(type)))
                : new Reference(source, type, List.of());
    }

    static Expr.Type typeOf(ClassDesc primitive) {
        return primitive.equals(ConstantDescs.CD_float) || primitive.equals(ConstantDescs.CD_double)
                ? Expr.Type.FLOAT
                : Expr.Type.INT;
    }

    /** Returns what stands for one or the other, if anything can. */
    static Optional<Symbol> choose(Expr test, Symbol yes, Symbol no) {
        if (yes.equals(no)) {
            return Optional.of(yes);
        }
        if (yes instanceof Computed(Expr a) && no instanceof Computed(Expr b) && a.type() == b.type()) {
            return Optional.of(new Computed(test.select(a, b)));
        }
        if (yes instanceof Reference a
                && no instanceof Reference b
                && a.source.equals(b.source)
                && a.type.equals(b.type)) {
            List<Expr> indices = IntStream.range(0, a.indices.size())
                    .mapToObj(axis -> test.select(a.indices.get(axis), b.indices.get(axis)))
                    .toList();
            return Optional.of(new Reference(a.source, a.type, indices));
        }
        return Optional.empty();
    }
}
