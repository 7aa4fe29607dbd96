package dev.attention4j.internal.tornado;

import static java.lang.constant.ConstantDescs.CD_float;
import static java.lang.constant.ConstantDescs.CD_int;

import dev.attention4j.internal.function.Expr;
import dev.attention4j.internal.function.Op;
import dev.attention4j.kernels.tornado.Spec;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.OperatorInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Writes expressions as bytecode with no branch, in a method of {@code ScoreSteps}. Each step is computed once. */
final class ExprWriter {
    static final ClassDesc LEAVES = ClassDesc.of(Spec.class.getPackageName(), "ScoreLeaves");

    private static final ClassDesc OPS = ClassDesc.of(Spec.class.getPackageName(), "ScoreOps");

    /** The slots of the method's parameters. */
    private static final int OWN_LEAVES = 1;

    private static final int SCORE = 2;
    private static final int BIAS = 3;
    private static final int QUERY = 4;
    private static final int KEY = 5;

    private final CodeBuilder code;
    private final Predicate<Expr> pushKnown;
    private final Map<Expr, Integer> slots = new HashMap<>();

    /** @param pushKnown pushes a step that was computed elsewhere, and returns whether it did */
    ExprWriter(CodeBuilder code, Predicate<Expr> pushKnown) {
        this.code = code;
        this.pushKnown = pushKnown;
    }

    static ClassDesc typeOf(Expr step) {
        return isFloat(step) ? CD_float : CD_int;
    }

    void push(Expr step) {
        TypeKind kind = TypeKind.from(typeOf(step));
        if (slots.containsKey(step)) {
            code.loadLocal(kind, slots.get(step));
        } else if (!pushKnown.test(step)) {
            compute(step);
            slots.put(step, code.allocateLocal(kind));
            code.dup().storeLocal(kind, slots.get(step));
        }
    }

    /** Pushes the choice whose number is in a slot. */
    void pushChoice(int slot, List<Expr> choices) {
        ClassDesc type = typeOf(choices.getFirst());
        for (int n = 0; n < choices.size() - 1; n++) {
            code.iload(slot).loadConstant(n).invokestatic(OPS, "equal", MethodTypeDesc.of(CD_int, CD_int, CD_int));
            push(choices.get(n));
        }
        push(choices.getLast());
        for (int n = 1; n < choices.size(); n++) {
            code.invokestatic(OPS, "select", MethodTypeDesc.of(type, CD_int, type, type));
        }
    }

    private CodeBuilder compute(Expr step) {
        boolean ofFloats = isFloat(step);
        return switch (step.op()) {
            case CONSTANT -> constant(step);
            case ARGUMENT -> leaf(ofFloats ? "floatArgument" : "intArgument", step, Expr.constant(step.number()));
            case SCORE -> code.fload(SCORE);
            case BIAS -> code.fload(BIAS);
            case SLOPE -> leaf("slope", step);
            case DISTANCE -> ask(code.aload(OWN_LEAVES).iload(QUERY).iload(KEY), "distance", step, 2);
            case BATCH -> leaf("batch", step);
            case HEAD -> leaf("head", step);
            case POSITION -> ask(code.aload(OWN_LEAVES).iload(QUERY), "position", step, 1);
            case KEY -> code.iload(KEY);
            case READ -> leaf(ofFloats ? "readFloat" : "readInt", step, step.operand(0));
            case ADD -> ofFloats ? sum(step) : operator(Opcode.IADD, step.operands());
            case SUBTRACT -> operator(ofFloats ? Opcode.FSUB : Opcode.ISUB, step.operands());
            case MULTIPLY -> operator(ofFloats ? Opcode.FMUL : Opcode.IMUL, step.operands());
            case DIVIDE ->
                ofFloats ? operator(Opcode.FDIV, step.operands()) : division(step, Opcode.IDIV, "divideByPower");
            case REMAINDER -> division(step, Opcode.IREM, "remainderByPower");
            case NEGATE -> operator(ofFloats ? Opcode.FNEG : Opcode.INEG, step.operands());
            case AND -> operator(Opcode.IAND, step.operands());
            case OR -> operator(Opcode.IOR, step.operands());
            case XOR -> operator(Opcode.IXOR, step.operands());
            case NOT -> operator(Opcode.IXOR, List.of(step.operand(0), Expr.TRUE));
            // TornadoVM 6 negates a shift by a constant 31.
            case SHIFT_LEFT -> intOperator(Opcode.ISHL, step, step.operand(1).equals(Expr.constant(Integer.SIZE - 1)));
            case TO_FLOAT -> pushAll(step.operands()).i2f();
            case ABS -> call("abs", step);
            case MIN -> call("min", step);
            case MAX -> call("max", step);
            case SHIFT_RIGHT -> call("shiftRight", step);
            case SHIFT_RIGHT_UNSIGNED -> call("shiftRightUnsigned", step);
            case EXP -> call("exp", step);
            case LOG -> call("log", step);
            case TANH -> call("tanh", step);
            case SQRT -> call("sqrt", step);
            case FLOOR -> call("floor", step);
            case TO_INT -> call("toInt", step);
            case LESS -> call("less", step);
            case LESS_OR_EQUAL -> call("lessOrEqual", step);
            case EQUAL -> call("equal", step);
            case INSIDE -> call("inside", step);
            case SELECT -> call("select", step);
        };
    }

    private CodeBuilder constant(Expr step) {
        if (!isFloat(step)) {
            return code.loadConstant(step.asInt());
        }
        return Float.isNaN(step.asFloat()) ? leaf("nan", step) : code.loadConstant(step.asFloat());
    }

    /** TornadoVM fails to fuse the sum of a product with itself. */
    private CodeBuilder sum(Expr step) {
        return step.operand(0).equals(step.operand(1))
                ? operator(Opcode.FMUL, List.of(step.operand(0), Expr.constant(2f)))
                : operator(Opcode.FADD, step.operands());
    }

    /** The compiler must not see a division by a power of two, or by minus one of those, which it would turn into shifts. */
    private CodeBuilder division(Expr step, Opcode plain, String byPower) {
        Expr divisor = step.operand(1);
        boolean isPower = divisor.op() == Op.CONSTANT && Long.bitCount(Math.abs((long) divisor.asInt())) == 1;
        return isPower && divisor.asInt() > 0
                ? call(
                        byPower,
                        step,
                        List.of(step.operand(0), Expr.constant(Integer.numberOfTrailingZeros(divisor.asInt()))))
                : intOperator(plain, step, isPower || divisor.op() != Op.CONSTANT);
    }

    private CodeBuilder intOperator(Opcode opcode, Expr step, boolean hidesSecond) {
        push(step.operand(0));
        return (hidesSecond ? leaf("opaque", step, step.operand(1)) : pushAll(List.of(step.operand(1))))
                .with(OperatorInstruction.of(opcode));
    }

    private CodeBuilder operator(Opcode opcode, List<Expr> operands) {
        return pushAll(operands).with(OperatorInstruction.of(opcode));
    }

    private CodeBuilder call(String name, Expr step) {
        return call(name, step, step.operands());
    }

    private CodeBuilder call(String name, Expr step, List<Expr> operands) {
        List<ClassDesc> types = operands.stream().map(ExprWriter::typeOf).toList();
        return pushAll(operands).invokestatic(OPS, name, MethodTypeDesc.of(typeOf(step), types));
    }

    private CodeBuilder leaf(String name, Expr step, Expr... ints) {
        code.aload(OWN_LEAVES);
        return ask(pushAll(List.of(ints)), name, step, ints.length);
    }

    private CodeBuilder pushAll(List<Expr> steps) {
        steps.forEach(this::push);
        return code;
    }

    /** Calls a method of the leaves, which lie on the stack under so many ints. */
    private static CodeBuilder ask(CodeBuilder code, String name, Expr step, int ints) {
        return code.invokevirtual(LEAVES, name, MethodTypeDesc.of(typeOf(step), Collections.nCopies(ints, CD_int)));
    }

    private static boolean isFloat(Expr step) {
        return step.type() == Expr.Type.FLOAT;
    }
}
