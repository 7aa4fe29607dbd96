package dev.attention4j.internal.function;

import dev.attention4j.Tensor;
import dev.attention4j.internal.function.Symbol.Computed;
import dev.attention4j.internal.function.Symbol.Indices;
import dev.attention4j.internal.function.Symbol.Ordering;
import dev.attention4j.internal.function.Symbol.Reference;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.ArrayLoadInstruction;
import java.lang.classfile.instruction.ArrayStoreInstruction;
import java.lang.classfile.instruction.ConstantInstruction;
import java.lang.classfile.instruction.ConvertInstruction;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.classfile.instruction.IncrementInstruction;
import java.lang.classfile.instruction.InvokeDynamicInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LoadInstruction;
import java.lang.classfile.instruction.NewMultiArrayInstruction;
import java.lang.classfile.instruction.NewObjectInstruction;
import java.lang.classfile.instruction.NewPrimitiveArrayInstruction;
import java.lang.classfile.instruction.NewReferenceArrayInstruction;
import java.lang.classfile.instruction.OperatorInstruction;
import java.lang.classfile.instruction.StackInstruction;
import java.lang.classfile.instruction.StoreInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDesc;
import java.lang.constant.ConstantDescs;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What single instructions do to a frame of symbols. A long is an int that was widened, so it has no arithmetic. */
final class Effects {
    private static final Expr ZERO = Expr.constant(0);

    private final Formula.Builder builder;
    private final MethodCode code;

    Effects(Formula.Builder builder, MethodCode code) {
        this.builder = builder;
        this.code = code;
    }

    /** Applies an instruction that neither jumps nor calls. */
    void apply(int at, Frame frame) {
        switch (code.instruction(at)) {
            case ConstantInstruction constant -> frame.push(constant(at, constant.constantValue()));
            case LoadInstruction load -> frame.push(local(at, frame, load.slot()));
            case StoreInstruction store -> frame.locals().put(store.slot(), frame.pop());
            case IncrementInstruction increment -> {
                frame.push(local(at, frame, increment.slot()));
                frame.locals()
                        .put(
                                increment.slot(),
                                new Computed(frame.popNumber().plus(Expr.constant(increment.constant()))));
            }
            case StackInstruction copy
            when copy.opcode() == Opcode.DUP -> frame.push(frame.stack().getLast());
            case StackInstruction drop when drop.opcode() == Opcode.POP || drop.opcode() == Opcode.POP2 -> frame.pop();
            case StackInstruction _ -> throw code.refusal(at, "a side effect: an assignment within an expression");
            case ConvertInstruction conversion -> frame.push(convert(frame.popNumber(), conversion.toType()));
            case OperatorInstruction operator -> operate(at, operator, frame);
            case ArrayLoadInstruction _ -> frame.push(element(at, frame.popNumber(), frame.pop()));
            case FieldInstruction access -> frame.push(field(at, access, frame));
            case NewPrimitiveArrayInstruction array
            when array.typeKind() == TypeKind.LONG -> {
                frame.pop();
                frame.push(new Indices(List.of()));
            }
            case ArrayStoreInstruction _ -> addIndex(at, frame);
            case NewObjectInstruction _,
                    NewPrimitiveArrayInstruction _,
                    NewReferenceArrayInstruction _,
                    NewMultiArrayInstruction _ ->
                throw code.refusal(at, "a new object or array; make it outside the function");
            case InvokeDynamicInstruction _ ->
                throw code.refusal(at, "a lambda, a joined string or a switch on patterns");
            default ->
                throw code.refusal(at, "the instruction " + code.instruction(at).opcode());
        }
    }

    /** Takes the operands of a conditional branch, and returns whether it is taken. */
    Expr condition(int at, Frame frame) {
        Opcode opcode = code.instruction(at).opcode();
        Ordering order = switch (frame.pop()) {
            case Ordering compared -> compared;
            case Computed(Expr top) ->
                opcode.name().startsWith("IF_ICMP")
                        ? new Ordering(frame.popNumber(), top, true)
                        : new Ordering(top, ZERO, true);
            case Reference _, Indices _ -> throw code.refusal(at, "a comparison of objects");
        };
        Expr a = order.left();
        Expr b = order.right();
        Expr less =
                order.nanIsLess() && a.type() == Expr.Type.FLOAT ? b.atMost(a).not() : a.less(b);
        Expr greater = order.nanIsLess() ? b.less(a) : a.atMost(b).not();
        return switch (opcode) {
            case IFEQ, IF_ICMPEQ -> a.isEqual(b);
            case IFNE, IF_ICMPNE -> a.isEqual(b).not();
            case IFLT, IF_ICMPLT -> less;
            case IFGE, IF_ICMPGE -> less.not();
            case IFGT, IF_ICMPGT -> greater;
            default -> greater.not();
        };
    }

    /** Returns the result of a call of the JDK or of {@link Tensor}, if it is one of those that are known. */
    Optional<Expr> known(Class<?> owner, InvokeInstruction call, List<Symbol> arguments) {
        String name = call.name().stringValue();
        if (owner == Tensor.class
                && name.equals("get")
                && arguments.getFirst() instanceof Reference tensor
                && arguments.getLast() instanceof Indices(List<Expr> indices)) {
            return Optional.of(
                    builder.element(new Formula.Table(tensor.source(), indices.size()), Expr.Type.FLOAT, indices));
        }
        boolean isKnown = (owner == Math.class || owner == StrictMath.class)
                && JavaOps.METHODS.containsKey(name)
                && !call.typeSymbol().returnType().equals(ConstantDescs.CD_long);
        return isKnown
                ? Optional.of(JavaOps.call(
                        name,
                        arguments.stream().map(it -> ((Computed) it).expr()).toList()))
                : Optional.empty();
    }

    private Expr constant(int at, ConstantDesc value) {
        return switch (value) {
            case Integer number -> Expr.constant(number);
            case Long number when number == number.intValue() -> Expr.constant(number.intValue());
            case Float number -> Expr.constant(number);
            case Double number -> Expr.constant(number.floatValue());
            case Long number -> throw code.refusal(at, "the long " + number + ", which is no int");
            default -> throw code.refusal(at, "a constant that is no number");
        };
    }

    private Symbol local(int at, Frame frame, int slot) {
        return Optional.ofNullable(frame.locals().get(slot))
                .orElseThrow(() ->
                        code.refusal(at, "a variable that is one array or another; choose between their elements"));
    }

    private static Expr convert(Expr value, TypeKind to) {
        return switch (to) {
            case FLOAT, DOUBLE -> JavaOps.toFloat(value);
            case BYTE -> lowestBits(value, Byte.SIZE, Op.SHIFT_RIGHT);
            case SHORT -> lowestBits(value, Short.SIZE, Op.SHIFT_RIGHT);
            case CHAR -> lowestBits(value, Character.SIZE, Op.SHIFT_RIGHT_UNSIGNED);
            case INT, LONG, BOOLEAN, REFERENCE, VOID -> JavaOps.toInt(value);
        };
    }

    private static Expr lowestBits(Expr value, int bits, Op back) {
        Expr shift = Expr.constant(Integer.SIZE - bits);
        return Expr.apply(back, Expr.apply(Op.SHIFT_LEFT, value, shift), shift);
    }

    private void operate(int at, OperatorInstruction operator, Frame frame) {
        switch (operator.opcode()) {
            case ARRAYLENGTH -> {
                Reference array = array(at, frame.pop());
                frame.push(builder.size(array.table(), array.indices().size()));
            }
            case INEG, FNEG, DNEG -> frame.push(frame.popNumber().negate());
            case LCMP, FCMPL, DCMPL, FCMPG, DCMPG -> {
                Expr right = frame.popNumber();
                boolean nanIsGreater = operator.opcode() == Opcode.FCMPG || operator.opcode() == Opcode.DCMPG;
                frame.push(new Ordering(frame.popNumber(), right, !nanIsGreater));
            }
            default -> {
                Op op = binary(at, operator.opcode());
                Expr right = frame.popNumber();
                frame.push(JavaOps.binary(op, frame.popNumber(), right));
            }
        }
    }

    private Op binary(int at, Opcode opcode) {
        return switch (opcode) {
            case IADD, FADD, DADD -> Op.ADD;
            case ISUB, FSUB, DSUB -> Op.SUBTRACT;
            case IMUL, FMUL, DMUL -> Op.MULTIPLY;
            case IDIV, FDIV, DDIV -> Op.DIVIDE;
            case IREM, FREM, DREM -> Op.REMAINDER;
            case IAND -> Op.AND;
            case IOR -> Op.OR;
            case IXOR -> Op.XOR;
            case ISHL -> Op.SHIFT_LEFT;
            case ISHR -> Op.SHIFT_RIGHT;
            case IUSHR -> Op.SHIFT_RIGHT_UNSIGNED;
            default -> throw code.refusal(at, "arithmetic on longs; cast them to int first");
        };
    }

    private Symbol element(int at, Expr index, Symbol of) {
        Reference array = array(at, of);
        List<Expr> indices =
                Stream.concat(array.indices().stream(), Stream.of(index)).toList();
        ClassDesc type = array.type().componentType();

        return type.isArray()
                ? new Reference(array.source(), type, indices)
                : new Computed(builder.element(array.table(), Symbol.typeOf(type), indices));
    }

    private Reference array(int at, Symbol symbol) {
        if (symbol instanceof Reference array && array.type().descriptorString().matches("\\[+.")) {
            return array;
        }
        throw code.refusal(at, "an array that is new, or holds objects; a table is a captured array of primitives");
    }

    /** The compiler fills the indices of {@code Tensor.get} in order, with a second reference beneath. */
    private void addIndex(int at, Frame frame) {
        List<Symbol> store = frame.pop(3);
        if (!(store.getFirst() instanceof Indices(List<Expr> indices))
                || frame.stack().isEmpty()
                || !frame.pop().equals(store.getFirst())
                || !store.get(1).equals(new Computed(Expr.constant(indices.size())))) {
            throw code.refusal(at, "a side effect: a write to an array");
        }
        frame.push(new Indices(Stream.concat(indices.stream(), Stream.of(((Computed) store.getLast()).expr()))
                .toList()));
    }

    private Symbol field(int at, FieldInstruction access, Frame frame) {
        String name = access.name().stringValue();
        if (access.opcode() == Opcode.PUTFIELD || access.opcode() == Opcode.PUTSTATIC) {
            throw code.refusal(at, "a side effect: a write to the field " + name);
        }
        Optional<Captured> owner = access.opcode() == Opcode.GETSTATIC
                ? Optional.empty()
                : Optional.of(((Reference) frame.pop()).source());
        Field field = fieldsOf(code.resolve(access.owner().asSymbol()))
                .filter(it -> it.getName().equals(name))
                .findFirst()
                .orElseThrow();
        if (!field.trySetAccessible()) {
            throw code.refusal(
                    at,
                    "the field " + name
                            + ", whose package is not open to dev.attention4j; capture it in a local variable");
        }
        return Symbol.of(new Captured.Member(owner, field), access.typeSymbol(), builder);
    }

    private static Stream<Field> fieldsOf(Class<?> type) {
        Stream<Class<?>> parents =
                Stream.concat(Stream.of(type.getInterfaces()), Stream.ofNullable(type.getSuperclass()));
        return Stream.concat(Stream.of(type.getDeclaredFields()), parents.flatMap(Effects::fieldsOf));
    }
}
