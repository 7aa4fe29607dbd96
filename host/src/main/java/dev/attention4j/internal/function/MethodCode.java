package dev.attention4j.internal.function;

import static dev.attention4j.internal.base.Checks.require;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeModel;
import java.lang.classfile.Instruction;
import java.lang.classfile.Label;
import java.lang.classfile.MethodModel;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.BranchInstruction;
import java.lang.classfile.instruction.ExceptionCatch;
import java.lang.classfile.instruction.LabelTarget;
import java.lang.classfile.instruction.LineNumber;
import java.lang.classfile.instruction.LocalVariable;
import java.lang.classfile.instruction.LookupSwitchInstruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.classfile.instruction.SwitchCase;
import java.lang.classfile.instruction.TableSwitchInstruction;
import java.lang.classfile.instruction.ThrowInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.reflect.AccessFlag;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The instructions of a method without loops, numbered from 0, with their source lines and the places where branches meet. */
final class MethodCode {
    private final Class<?> owner;
    private final MethodModel method;
    private final String file;
    private final List<Instruction> instructions = new ArrayList<>();
    private final List<Integer> lines = new ArrayList<>();
    private final Map<Label, Integer> labels = new HashMap<>();
    private final Map<Integer, String> names = new HashMap<>();

    /** For each instruction, the first later one that every way from it passes: its immediate post-dominator. */
    private final int[] joins;

    private MethodCode(Class<?> owner, ClassModel model, MethodModel method) {
        this.owner = owner;
        this.method = method;
        file = model.findAttribute(Attributes.sourceFile())
                .map(it -> it.sourceFile().stringValue())
                .orElse(owner.getName());
        List<Label> tried = new ArrayList<>();
        int line = 0;
        for (CodeElement element : method.code().map(CodeModel::elementList).orElse(List.of())) {
            switch (element) {
                case Instruction instruction -> {
                    instructions.add(instruction);
                    lines.add(line);
                }
                case LineNumber number -> line = number.line();
                case LabelTarget target -> labels.put(target.label(), instructions.size());
                case LocalVariable variable ->
                    names.putIfAbsent(variable.slot(), variable.name().stringValue());
                case ExceptionCatch handler -> tried.add(handler.tryStart());
                default -> {}
            }
        }
        if (!tried.isEmpty()) {
            throw refusal(at(tried.getFirst()), "a try block");
        }
        joins = new int[end()];
        for (int at = end() - 1; at >= 0; at--) {
            joins[at] = successors(at).stream().reduce(this::meet).orElseThrow();
        }
    }

    /** Reads a method that a class declares or inherits from another, unless it is abstract or native. */
    static Optional<MethodCode> find(Class<?> type, String name, MethodTypeDesc signature) {
        for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
            ClassModel model = ClassFile.of().parse(bytesOf(owner));
            for (MethodModel method : model.methods()) {
                if (method.methodName().equalsString(name)
                        && method.methodTypeSymbol().equals(signature)
                        && method.code().isPresent()) {
                    return Optional.of(new MethodCode(owner, model, method));
                }
            }
        }
        return Optional.empty();
    }

    static Class<?> load(ClassDesc type, ClassLoader loader) {
        String descriptor = type.descriptorString();
        String name =
                (type.isArray() ? descriptor : descriptor.substring(1, descriptor.length() - 1)).replace('/', '.');
        try {
            return Class.forName(name, false, loader);
        } catch (ClassNotFoundException e) {
            throw new IllegalArgumentException("a function uses the class " + name + ", which cannot be loaded", e);
        }
    }

    /** Returns a class as this method's own class sees it. */
    Class<?> resolve(ClassDesc type) {
        return load(type, owner.getClassLoader());
    }

    boolean isSame(MethodCode other) {
        return owner == other.owner
                && method.methodName().equalsString(other.method.methodName().stringValue())
                && method.methodTypeSymbol().equals(other.method.methodTypeSymbol());
    }

    /** Returns whether no subclass can have other code for it. */
    boolean isFinal() {
        return Modifier.isFinal(owner.getModifiers())
                || Stream.of(AccessFlag.STATIC, AccessFlag.PRIVATE, AccessFlag.FINAL)
                        .anyMatch(method.flags()::has);
    }

    /** Returns the types of its parameters, after that of {@code this} if it has one. */
    List<ClassDesc> parameters() {
        List<ClassDesc> types = new ArrayList<>(method.methodTypeSymbol().parameterList());
        if (!method.flags().has(AccessFlag.STATIC)) {
            types.addFirst(ClassDesc.ofDescriptor(owner.descriptorString()));
        }
        return types;
    }

    int slotOf(int parameter) {
        return parameters().stream()
                .limit(parameter)
                .mapToInt(type -> TypeKind.from(type).slotSize())
                .sum();
    }

    String parameterName(int parameter) {
        return names.getOrDefault(
                slotOf(parameter), "captured " + parameters().get(parameter).displayName());
    }

    Instruction instruction(int at) {
        return instructions.get(at);
    }

    /** Returns the number after the last instruction's, to which a return goes. */
    int end() {
        return instructions.size();
    }

    int at(Label label) {
        return labels.get(label);
    }

    int join(int at) {
        return joins[at];
    }

    IllegalArgumentException refusal(int at, String construct) {
        return new IllegalArgumentException("a score or mask function cannot have " + construct + ", at " + file
                + (lines.get(at) > 0 ? ":" + lines.get(at) : ""));
    }

    private List<Integer> successors(int at) {
        List<Integer> next = switch (instructions.get(at)) {
            case BranchInstruction jump when jump.opcode() == Opcode.GOTO -> List.of(at(jump.target()));
            case BranchInstruction branch -> List.of(at + 1, at(branch.target()));
            case TableSwitchInstruction choice -> targets(choice.cases(), choice.defaultTarget());
            case LookupSwitchInstruction choice -> targets(choice.cases(), choice.defaultTarget());
            case ReturnInstruction _ -> List.of(end());
            case ThrowInstruction _ -> throw refusal(at, "a throw");
            default -> List.of(at + 1);
        };
        if (Collections.min(next) <= at) {
            throw refusal(Collections.min(next), "a loop");
        }
        return next;
    }

    private List<Integer> targets(List<SwitchCase> cases, Label otherwise) {
        return Stream.concat(cases.stream().map(SwitchCase::target), Stream.of(otherwise))
                .map(this::at)
                .toList();
    }

    private int meet(int one, int other) {
        int a = one;
        int b = other;
        while (a != b) {
            if (a < b) {
                a = joins[a];
            } else {
                b = joins[b];
            }
        }
        return a;
    }

    private static byte[] bytesOf(Class<?> type) {
        try (InputStream stream = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
            require(
                    stream != null,
                    () -> "the code of a function cannot be read, since the loader of " + type.getName()
                            + " does not give its class file");
            return stream.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
