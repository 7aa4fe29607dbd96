package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_float;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.INIT_NAME;
import static java.lang.constant.ConstantDescs.MTD_void;

import dev.attention4j.internal.cpu.LoopPlan.Loop;
import dev.attention4j.internal.cpu.Word.Level;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Generates a {@link ProgramLoop} as a hidden class, in which each word is a local variable. */
final class LoopWriter {
    private static final ClassDesc NAME = ClassDesc.of(ProgramLoop.class.getName() + "$Generated");
    private static final MethodTypeDesc RUN = MethodTypeDesc.of(CD_void, CD_float.arrayType(2), CD_int, CD_int);

    // The parameters of ProgramLoop.run.
    private static final int REGISTERS = 1;
    private static final int END = 2;
    private static final int WIDTH_SHIFT = 3;

    private final CodeBuilder code;
    private final Dialect dialect;
    private final LoopPlan plan;
    private final Loop loop;

    /** The local variables of words, and of their registers. */
    private final Map<Word, Integer> values = new HashMap<>();

    private final Map<Word, Integer> arrays = new HashMap<>();

    // Those of the element's index, and of its row's and its key's.
    private final int at;
    private final int row;
    private final int key;

    private LoopWriter(CodeBuilder code, Dialect dialect, LoopPlan plan, Loop loop) {
        this.code = code;
        this.dialect = dialect;
        this.plan = plan;
        this.loop = loop;
        at = code.allocateLocal(TypeKind.INT);
        row = code.allocateLocal(TypeKind.INT);
        key = code.allocateLocal(TypeKind.INT);
    }

    static ProgramLoop generate(Dialect dialect, LoopPlan plan, Loop loop) {
        byte[] bytes = ClassFile.of().build(NAME, type -> {
            type.withInterfaceSymbols(ClassDesc.of(ProgramLoop.class.getName()));
            type.withMethodBody(
                    INIT_NAME,
                    MTD_void,
                    0,
                    code -> code.aload(0)
                            .invokespecial(CD_Object, INIT_NAME, MTD_void)
                            .return_());
            type.withMethodBody(
                    "run", RUN, ClassFile.ACC_PUBLIC, code -> new LoopWriter(code, dialect, plan, loop).write());
        });
        try {
            Class<?> generated =
                    MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
            return (ProgramLoop) generated.getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot load the code of a score function", e);
        }
    }

    private void write() {
        List<Word> given = loop.words().stream()
                .flatMap(word -> word.operands.stream())
                .filter(operand -> !loop.words().contains(operand))
                .distinct()
                .toList();
        Stream.concat(given.stream(), loop.words().stream())
                .filter(plan::hasRegister)
                .forEach(this::findRegister);
        Label test = code.newLabel();
        Label done = code.newLabel();
        code.iconst_0().istore(at).labelBinding(test).iload(at).iload(END).if_icmpge(done);
        code.iload(at).loadConstant(KERNELS.line() - 1).iand().istore(row);
        code.iload(at).iload(WIDTH_SHIFT).ishr().istore(key);
        given.forEach(this::fetch);
        loop.words().forEach(this::compute);
        code.iinc(at, dialect.lanes()).goto_(test).labelBinding(done).return_();
    }

    private void findRegister(Word word) {
        int array = code.allocateLocal(TypeKind.REFERENCE);
        code.aload(REGISTERS).loadConstant(plan.register(word)).aaload().astore(array);
        arrays.put(word, array);
    }

    private void fetch(Word word) {
        if (word.op == Primitive.CONSTANT) {
            dialect.constant(code, word);
        } else if (word.level == loop.level()) {
            dialect.load(code, word.type, arrays.get(word), at);
        } else if (word.level == Level.COLUMN) {
            dialect.loadByKey(code, word.type, arrays.get(word), key, WIDTH_SHIFT);
        } else {
            dialect.load(code, word.type, arrays.get(word), row);
        }
        name(word);
    }

    private void compute(Word word) {
        dialect.compute(code, word, n -> {
            Word operand = word.operands.get(n);
            code.loadLocal(dialect.kind(operand.type), values.get(operand));
        });
        name(word);
        if (plan.hasRegister(word)) {
            dialect.store(code, word.type, values.get(word), arrays.get(word), at);
        }
    }

    private void name(Word word) {
        int local = code.allocateLocal(dialect.kind(word.type));
        code.storeLocal(dialect.kind(word.type), local);
        values.put(word, local);
    }
}
