package dev.attention4j.internal.tornado;

import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_float;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.INIT_NAME;
import static java.lang.constant.ConstantDescs.MTD_void;

import dev.attention4j.internal.function.Expr;
import dev.attention4j.internal.function.Op;
import dev.attention4j.internal.function.ScoreProgram;
import dev.attention4j.kernels.tornado.Spec;
import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.List;
import java.util.function.Function;

/** Lowers a score program to the kernels' class {@code ScoreSteps}, whose source says what each method does. */
final class ScoreStepsWriter {
    static final String NAME = Spec.class.getPackageName() + ".ScoreSteps";

    private static final ClassDesc SELF = ClassDesc.of(NAME);
    private static final List<ClassDesc> PAIR = List.of(ExprWriter.LEAVES, CD_float, CD_float, CD_int, CD_int);

    private final ClassBuilder type;
    private final ScoreProgram program;
    /** The steps that all pairs of a head share. Each has a field, which becomes a register if it is used. */
    private final List<Expr> uniform;

    private ScoreStepsWriter(ClassBuilder type, ScoreProgram program) {
        this.type = type;
        this.program = program;
        uniform = Expr.inOrder(program.roots()).stream()
                .filter(step -> step.isUniform() && step.op() != Op.CONSTANT)
                .toList();
    }

    static byte[] classOf(ScoreProgram program) {
        return ClassFile.of().build(SELF, type -> new ScoreStepsWriter(type, program).write());
    }

    private void write() {
        // TornadoVM's class reader may be older than the JVM.
        type.withVersion(ClassFile.JAVA_21_VERSION, 0).withFlags(ClassFile.ACC_FINAL | ClassFile.ACC_SUPER);
        uniform.forEach(step -> type.withField(field(step), ExprWriter.typeOf(step), ClassFile.ACC_FINAL));
        type.withMethodBody(INIT_NAME, MethodTypeDesc.of(CD_void, ExprWriter.LEAVES), 0, this::construct);
        ofPair("value", program.value());
        ofPair("byScore", program.byScore());
        ofPair("byBias", program.byBias());
        type.withMethodBody(
                "terms",
                MethodTypeDesc.of(CD_int),
                0,
                code -> code.loadConstant(program.terms().size()).ireturn());
        ofTerm("index", ScoreProgram.Term::index, Expr.constant(0));
        ofTerm("partial", ScoreProgram.Term::partial, Expr.constant(0f));
    }

    private void construct(CodeBuilder code) {
        code.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void);
        var writer = new ExprWriter(code, _ -> false);
        for (Expr step : uniform) {
            code.aload(0);
            writer.push(step);
            code.putfield(SELF, field(step), ExprWriter.typeOf(step));
        }
        code.return_();
    }

    private void ofPair(String name, Expr result) {
        ClassDesc returned = ExprWriter.typeOf(result);
        type.withMethodBody(name, MethodTypeDesc.of(returned, PAIR), 0, code -> {
            readingFields(code).push(result);
            code.return_(TypeKind.from(returned));
        });
    }

    /** Writes a method that computes a part of every term, and selects one by its last parameter. */
    private void ofTerm(String name, Function<ScoreProgram.Term, Expr> part, Expr none) {
        ClassDesc returned = ExprWriter.typeOf(none);
        List<Expr> choices = program.terms().stream().map(part).toList();
        type.withMethodBody(
                name, MethodTypeDesc.of(returned, PAIR).insertParameterTypes(PAIR.size(), CD_int), 0, code -> {
                    readingFields(code)
                            .pushChoice(code.parameterSlot(PAIR.size()), choices.isEmpty() ? List.of(none) : choices);
                    code.return_(TypeKind.from(returned));
                });
    }

    private ExprWriter readingFields(CodeBuilder code) {
        return new ExprWriter(code, step -> {
            boolean hasField = uniform.contains(step);
            if (hasField) {
                code.aload(0).getfield(SELF, field(step), ExprWriter.typeOf(step));
            }
            return hasField;
        });
    }

    private String field(Expr step) {
        return "uniform" + uniform.indexOf(step);
    }
}
