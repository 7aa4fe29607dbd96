package dev.attention4j.internal.cpu;

import static java.lang.constant.ConstantDescs.CD_Float;
import static java.lang.constant.ConstantDescs.CD_double;
import static java.lang.constant.ConstantDescs.CD_float;
import static java.lang.constant.ConstantDescs.CD_int;

import dev.attention4j.internal.function.Expr;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.function.IntConsumer;

/** Words as Java's floats and ints. A boolean is 0 or 1. */
final class ScalarDialect implements Dialect {
    private static final ClassDesc MATH = ClassDesc.of(Math.class.getName());
    private static final ClassDesc KERNELS = ClassDesc.of(ScalarKernels.class.getName());

    @Override
    public int lanes() {
        return 1;
    }

    @Override
    public TypeKind kind(Expr.Type type) {
        return type == Expr.Type.FLOAT ? TypeKind.FLOAT : TypeKind.INT;
    }

    @Override
    public void constant(CodeBuilder code, Word word) {
        if (word.type == Expr.Type.FLOAT) {
            code.loadConstant(Float.intBitsToFloat(word.bits));
        } else {
            code.loadConstant(word.bits);
        }
    }

    @Override
    public void load(CodeBuilder code, Expr.Type type, int register, int index) {
        code.aload(register).iload(index).faload();
        if (type != Expr.Type.FLOAT) {
            reinterpret(code, Expr.Type.INT);
        }
    }

    @Override
    public void loadByKey(CodeBuilder code, Expr.Type type, int register, int index, int widthShift) {
        load(code, type, register, index);
    }

    @Override
    public void store(CodeBuilder code, Expr.Type type, int value, int register, int index) {
        code.aload(register).iload(index).loadLocal(kind(type), value);
        if (type != Expr.Type.FLOAT) {
            reinterpret(code, Expr.Type.FLOAT);
        }
        code.fastore();
    }

    @Override
    public void compute(CodeBuilder code, Word word, IntConsumer operand) {
        for (int n = 0; n < (word.op == Primitive.SELECT ? 1 : word.operands.size()); n++) {
            operand.accept(n);
        }
        boolean ofFloats = word.operands.getLast().type == Expr.Type.FLOAT;
        ClassDesc number = ofFloats ? CD_float : CD_int;
        CodeBuilder _ = switch (word.op) {
            case COPY -> code;
            case REINTERPRET -> reinterpret(code, word.type);
            case ADD -> ofFloats ? code.fadd() : code.iadd();
            case SUB -> ofFloats ? code.fsub() : code.isub();
            case MUL -> ofFloats ? code.fmul() : code.imul();
            case DIV -> code.fdiv();
            case FMA -> code.invokestatic(KERNELS, "fma", MethodTypeDesc.of(number, number, number, number));
            case NEG -> ofFloats ? code.fneg() : code.ineg();
            case ABS -> code.invokestatic(MATH, "abs", MethodTypeDesc.of(number, number));
            case SQRT ->
                code.f2d()
                        .invokestatic(MATH, "sqrt", MethodTypeDesc.of(CD_double, CD_double))
                        .d2f();
            case MIN -> code.invokestatic(MATH, "min", MethodTypeDesc.of(number, number, number));
            case MAX -> code.invokestatic(MATH, "max", MethodTypeDesc.of(number, number, number));
            case AND -> code.iand();
            case OR -> code.ior();
            case XOR -> code.ixor();
            case LSHL -> code.ishl();
            case ASHR -> code.ishr();
            case LSHR -> code.iushr();
            case I2F -> code.i2f();
            case F2I -> code.f2i();
            case LT -> ofFloats ? test(code.fcmpg(), Opcode.IFLT) : test(code, Opcode.IF_ICMPLT);
            case LE -> ofFloats ? test(code.fcmpg(), Opcode.IFLE) : test(code, Opcode.IF_ICMPLE);
            case EQ -> ofFloats ? test(code.fcmpg(), Opcode.IFEQ) : test(code, Opcode.IF_ICMPEQ);
            case NOT -> code.iconst_1().ixor();
            case SELECT -> code.ifThenElse(_ -> operand.accept(1), _ -> operand.accept(2));
            case CONSTANT, INPUT, READ -> throw new IllegalArgumentException(word.op + " is not computed");
        };
    }

    private static CodeBuilder test(CodeBuilder code, Opcode condition) {
        return code.ifThenElse(condition, CodeBuilder::iconst_1, CodeBuilder::iconst_0);
    }

    private static CodeBuilder reinterpret(CodeBuilder code, Expr.Type to) {
        return to == Expr.Type.FLOAT
                ? code.invokestatic(CD_Float, "intBitsToFloat", MethodTypeDesc.of(CD_float, CD_int))
                : code.invokestatic(CD_Float, "floatToRawIntBits", MethodTypeDesc.of(CD_int, CD_float));
    }
}
