package dev.attention4j.internal.cpu;

import dev.attention4j.internal.function.Expr;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.TypeKind;
import java.util.function.IntConsumer;

/** The bytecode of {@link Word}s: for one lane at a time, or for a vector. Each method leaves its value on the stack. */
interface Dialect {
    int lanes();

    TypeKind kind(Expr.Type type);

    void constant(CodeBuilder code, Word word);

    /** Loads from the register and the index in two local variables. */
    void load(CodeBuilder code, Expr.Type type, int register, int index);

    /** Loads for each lane the element of its key, given that of the first lane's. */
    void loadByKey(CodeBuilder code, Expr.Type type, int register, int index, int widthShift);

    /** Stores the value of a local variable. */
    void store(CodeBuilder code, Expr.Type type, int value, int register, int index);

    /** Computes a word, given how to push each of its operands. */
    void compute(CodeBuilder code, Word word, IntConsumer operand);
}
