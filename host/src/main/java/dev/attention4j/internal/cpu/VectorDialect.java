package dev.attention4j.internal.cpu;

import static java.lang.constant.ConstantDescs.CD_float;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.attention4j.internal.function.Expr;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.Locale;
import java.util.function.IntConsumer;

/**
 * Words as vectors, and booleans as masks of ints. The code calls the Vector API itself, since C2 might not inline a
 * helper, and would then box its vectors.
 */
final class VectorDialect implements Dialect {
    private static final ClassDesc VECTORS = ClassDesc.of(Vectors.class.getName());
    private static final ClassDesc SPECIES = api("VectorSpecies");
    private static final ClassDesc VECTOR = api("Vector");
    private static final ClassDesc FLOATS = api("FloatVector");
    private static final ClassDesc INTS = api("IntVector");
    private static final ClassDesc MASK = api("VectorMask");
    private static final ClassDesc OPERATORS = api("VectorOperators");
    private static final ClassDesc UNARY = OPERATORS.nested("Unary");
    private static final ClassDesc BINARY = OPERATORS.nested("Binary");
    private static final ClassDesc ASSOCIATIVE = OPERATORS.nested("Associative");
    private static final ClassDesc COMPARISON = OPERATORS.nested("Comparison");
    private static final ClassDesc CONVERSION = OPERATORS.nested("Conversion");

    @Override
    public int lanes() {
        return Vectors.LANES;
    }

    @Override
    public TypeKind kind(Expr.Type type) {
        return TypeKind.REFERENCE;
    }

    @Override
    public void constant(CodeBuilder code, Word word) {
        species(code, Expr.Type.INT).loadConstant(word.bits);
        code.invokestatic(INTS, "broadcast", MethodTypeDesc.of(INTS, SPECIES, CD_int));
        if (word.type == Expr.Type.FLOAT) {
            reinterpret(code, Expr.Type.FLOAT);
        }
    }

    @Override
    public void load(CodeBuilder code, Expr.Type type, int register, int index) {
        species(code, Expr.Type.FLOAT).aload(register).iload(index);
        code.invokestatic(FLOATS, "fromArray", MethodTypeDesc.of(FLOATS, SPECIES, CD_float.arrayType(), CD_int));
        if (type != Expr.Type.FLOAT) {
            fromInts(reinterpret(code, Expr.Type.INT), type);
        }
    }

    @Override
    public void loadByKey(CodeBuilder code, Expr.Type type, int register, int index, int widthShift) {
        species(code, Expr.Type.INT)
                .getstatic(VECTORS, "LANE_NUMBERS", CD_int.arrayType())
                .iconst_0();
        code.invokestatic(INTS, "fromArray", MethodTypeDesc.of(INTS, SPECIES, CD_int.arrayType(), CD_int));
        code.getstatic(OPERATORS, "LSHR", BINARY).iload(widthShift);
        call(code, INTS, "lanewise", INTS, BINARY, CD_int);
        load(code, Expr.Type.INT, register, index);
        fromInts(call(code, INTS, "selectFrom", INTS, VECTOR), type);
    }

    @Override
    public void store(CodeBuilder code, Expr.Type type, int value, int register, int index) {
        code.aload(value);
        if (type == Expr.Type.BOOL) {
            call(code, MASK, "toVector", VECTOR);
        }
        if (type != Expr.Type.FLOAT) {
            reinterpret(code, Expr.Type.FLOAT);
        }
        call(code.aload(register).iload(index), FLOATS, "intoArray", CD_void, CD_float.arrayType(), CD_int);
    }

    @Override
    public void compute(CodeBuilder code, Word word, IntConsumer operand) {
        operand.accept(word.op == Primitive.SELECT ? 2 : 0);
        ClassDesc owner = classOf(word.operands.getLast().type);
        String name = word.op.name();
        switch (word.op) {
            case COPY -> {}
            case REINTERPRET -> reinterpret(code, word.type);
            case NOT -> call(code, MASK, "not", MASK);
            case NEG, ABS, SQRT -> call(code.getstatic(OPERATORS, name, UNARY), owner, "lanewise", owner, UNARY);
            case ADD, MUL, MIN, MAX, AND, OR, XOR -> binary(code, word, ASSOCIATIVE, operand);
            case SUB, DIV, LSHL, ASHR, LSHR -> binary(code, word, BINARY, operand);
            case FMA -> {
                operand.accept(1);
                operand.accept(2);
                call(code, FLOATS, "fma", FLOATS, VECTOR, VECTOR);
            }
            case I2F, F2I -> {
                code.getstatic(OPERATORS, name, CONVERSION).iconst_0();
                call(code, owner, "convert", VECTOR, CONVERSION, CD_int).checkcast(classOf(word.type));
            }
            case LT, LE, EQ -> {
                code.getstatic(OPERATORS, name, COMPARISON);
                operand.accept(1);
                call(code, owner, "compare", MASK, COMPARISON, VECTOR);
                call(species(code, Expr.Type.INT), MASK, "cast", MASK, SPECIES);
            }
            case SELECT -> {
                operand.accept(1);
                operand.accept(0);
                call(species(code, word.type), MASK, "cast", MASK, SPECIES);
                call(code, owner, "blend", owner, VECTOR, MASK);
            }
            case CONSTANT, INPUT, READ -> throw new IllegalArgumentException(word.op + " is not computed");
        }
    }

    private static void binary(CodeBuilder code, Word word, ClassDesc operator, IntConsumer operand) {
        if (word.type == Expr.Type.BOOL) {
            operand.accept(1);
            call(code, MASK, word.op.name().toLowerCase(Locale.ROOT), MASK, MASK);
        } else {
            code.getstatic(OPERATORS, word.op.name(), operator);
            operand.accept(1);
            call(code, classOf(word.type), "lanewise", classOf(word.type), BINARY, VECTOR);
        }
    }

    /** Turns the bits of a register into a word. A true boolean is any but 0, since scalar code may have stored it. */
    private static void fromInts(CodeBuilder code, Expr.Type type) {
        if (type == Expr.Type.FLOAT) {
            reinterpret(code, Expr.Type.FLOAT);
        } else if (type == Expr.Type.BOOL) {
            code.getstatic(OPERATORS, "NE", COMPARISON).iconst_0();
            call(code, INTS, "compare", MASK, COMPARISON, CD_int);
        }
    }

    private static CodeBuilder reinterpret(CodeBuilder code, Expr.Type to) {
        return call(code, VECTOR, to == Expr.Type.FLOAT ? "reinterpretAsFloats" : "reinterpretAsInts", classOf(to));
    }

    private static CodeBuilder species(CodeBuilder code, Expr.Type type) {
        return code.getstatic(VECTORS, type == Expr.Type.FLOAT ? "FLOATS" : "INTS", SPECIES);
    }

    private static CodeBuilder call(
            CodeBuilder code, ClassDesc owner, String method, ClassDesc result, ClassDesc... parameters) {
        return code.invokevirtual(owner, method, MethodTypeDesc.of(result, parameters));
    }

    private static ClassDesc classOf(Expr.Type type) {
        return switch (type) {
            case FLOAT -> FLOATS;
            case INT -> INTS;
            case BOOL -> MASK;
        };
    }

    private static ClassDesc api(String name) {
        return ClassDesc.of("jdk.incubator.vector", name);
    }
}
