package dev.attention4j.kernels.tornado;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.CodeElement;
import java.lang.classfile.FieldModel;
import java.lang.classfile.Instruction;
import java.lang.classfile.MethodModel;
import java.lang.classfile.Opcode;
import java.lang.classfile.attribute.CodeAttribute;
import java.lang.classfile.instruction.ConstantInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LocalVariable;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Finds, in a kernel and all that it calls, the constructs that TornadoVM compiles wrongly or not at all. */
final class BytecodeRules {
    private static final String OURS = "dev/attention4j/kernels/tornado/";
    /** What the inlining flags allow: the bytes of a helper, and the calls from the kernel down to an array access. */
    private static final int LONGEST = 2000;

    private static final int DEEPEST = 9;
    private static final Set<String> SAFE_JDK_CALLS = Set.of(
            "java/lang/Math.min(II)I",
            "java/lang/Math.max(II)I",
            "java/lang/Integer.intValue()I",
            "java/lang/Object.<init>()V");
    private static final Set<Opcode> UNSAFE = Set.of(
            Opcode.IUSHR,
            Opcode.LUSHR,
            Opcode.CHECKCAST,
            Opcode.INSTANCEOF,
            Opcode.ATHROW,
            Opcode.INVOKEDYNAMIC,
            Opcode.INVOKEINTERFACE,
            Opcode.TABLESWITCH,
            Opcode.LOOKUPSWITCH,
            Opcode.L2F,
            Opcode.F2D,
            Opcode.I2D,
            Opcode.ANEWARRAY,
            Opcode.GETSTATIC,
            Opcode.PUTSTATIC);
    /** A local array in a field is indexed wrongly, and a Spec or a TileSpec in one is no longer constant. */
    private static final Set<String> UNSAFE_FIELDS = Set.of("[F", "[I", "L" + OURS + "Spec;", "L" + OURS + "TileSpec;");
    /** A kernel's parameters keep their names in the generated code. */
    private static final Set<String> RESERVED =
            Set.of("local", "global", "constant", "kernel", "half", "call", "template", "unsigned");

    private final Set<String> faults = new LinkedHashSet<>();
    private final Map<String, ClassModel> types = new HashMap<>();

    private BytecodeRules() {}

    static Set<String> faultsOf(Method kernel) {
        BytecodeRules rules = new BytecodeRules();
        String owner = kernel.getDeclaringClass().getName().replace('.', '/');
        rules.type(owner).methods().stream()
                .filter(method -> method.methodName().equalsString(kernel.getName()))
                .forEach(method -> rules.check(method, 0));
        return rules.faults;
    }

    private void check(MethodModel method, int depth) {
        CodeAttribute code = method.findAttribute(Attributes.code()).orElseThrow();
        Consumer<String> report = fault -> faults.add(method.methodName() + ": " + fault);
        if (code.codeLength() > LONGEST || depth > DEEPEST) {
            report.accept("too long or too deep to inline");
            return;
        }
        if (code.elementStream().filter(BytecodeRules::isReturn).count() > 1) {
            report.accept("an early return");
        }
        for (CodeElement element : code) {
            switch (element) {
                case Instruction instruction
                when UNSAFE.contains(instruction.opcode()) ->
                    report.accept(instruction.opcode().name());
                case ConstantInstruction constant
                when constant.constantValue().equals(Float.NaN) -> report.accept("a NaN literal");
                case LocalVariable variable
                when depth == 0
                        && variable.slot() < method.methodTypeSymbol().parameterCount()
                        && RESERVED.contains(variable.name().stringValue()) ->
                    report.accept("the name " + variable.name());
                case InvokeInstruction call -> follow(call, depth, report);
                default -> {}
            }
        }
    }

    private void follow(InvokeInstruction call, int depth, Consumer<String> report) {
        String owner = call.owner().asInternalName();
        if (owner.startsWith(OURS)) {
            for (FieldModel field : type(owner).fields()) {
                if (UNSAFE_FIELDS.contains(field.fieldType().stringValue())) {
                    report.accept("the field " + field.fieldName());
                }
            }
            type(owner).methods().stream()
                    .filter(method -> method.methodName().equals(call.name())
                            && method.methodType().equals(call.type()))
                    .forEach(method -> check(method, depth + 1));
        } else if (owner.startsWith("java/")
                ? !SAFE_JDK_CALLS.contains(owner + "." + call.name() + call.type())
                : call.name().equalsString("tanh")) {
            report.accept("a call of " + call.name());
        }
    }

    private ClassModel type(String name) {
        return types.computeIfAbsent(name, _ -> {
            try (InputStream bytes = BytecodeRules.class.getResourceAsStream("/" + name + ".class")) {
                return ClassFile.of().parse(bytes.readAllBytes());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    private static boolean isReturn(CodeElement element) {
        return element instanceof Instruction instruction
                && instruction.opcode().kind() == Opcode.Kind.RETURN;
    }
}
