package dev.attention4j.internal.function;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.ScoreFunction;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandleInfo;
import java.lang.invoke.MethodType;
import java.lang.invoke.SerializedLambda;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds the code of a lambda, a method reference or an object, and what it has captured. */
final class Lambdas {
    private static final List<Expr> PAIR = List.of(Expr.BATCH, Expr.HEAD, Expr.POSITION, Expr.KEY);

    /** All instances of a lambda expression have one class, whose code is read once. */
    private static final ClassValue<Map<Class<?>, Formula>> FORMULAS = new ClassValue<>() {
        @Override
        protected Map<Class<?>, Formula> computeValue(Class<?> type) {
            return new ConcurrentHashMap<>();
        }
    };

    private Lambdas() {}

    /**
     * Reads a function of one of the two interfaces.
     *
     * @throws IllegalArgumentException naming what cannot be translated, and its line
     */
    static UserFunction read(Object function, Class<?> kind) {
        Objects.requireNonNull(function, "function");
        Optional<SerializedLambda> lambda =
                function.getClass().isHidden() ? Optional.of(describe(function)) : Optional.empty();
        List<Object> captures = lambda.map(Lambdas::capturesOf).orElse(List.of(function));
        Formula formula = FORMULAS.get(function.getClass()).computeIfAbsent(kind, _ -> {
            MethodCode code = lambda.map(it -> codeOf(it, function.getClass().getClassLoader()))
                    .orElseGet(() -> codeOf(function.getClass(), kind));
            return translate(code, captures.size(), kind == ScoreFunction.class);
        });
        return new UserFunction(formula, captures);
    }

    private static Formula translate(MethodCode code, int captured, boolean isScore) {
        var builder = new Formula.Builder();
        List<ClassDesc> types = code.parameters();
        List<Expr> given =
                isScore ? Stream.concat(Stream.of(Expr.SCORE), PAIR.stream()).toList() : PAIR;
        List<Symbol> arguments = new ArrayList<>();
        for (int n = 0; n < types.size(); n++) {
            ClassDesc type = types.get(n);
            if (n >= captured && !type.isPrimitive()) {
                throw code.refusal(0, "a parameter of type " + type.displayName());
            }
            arguments.add(
                    n < captured
                            ? Symbol.of(new Captured.Variable(n, code.parameterName(n)), type, builder)
                            : new Symbol.Computed(
                                    Symbol.typeOf(type) == Expr.Type.FLOAT
                                            ? JavaOps.toFloat(given.get(n - captured))
                                            : given.get(n - captured)));
        }
        if (!(new BytecodeWalk(builder, code).call(arguments) instanceof Symbol.Computed(Expr result))) {
            throw code.refusal(0, "a result that is an object");
        }
        return builder.build(isScore ? JavaOps.toFloat(result) : JavaOps.isTrue(result));
    }

    private static MethodCode codeOf(SerializedLambda lambda, ClassLoader loader) {
        MethodCode code = MethodCode.of(
                MethodCode.load(ClassDesc.ofInternalName(lambda.getImplClass()), loader),
                lambda.getImplMethodName(),
                MethodTypeDesc.ofDescriptor(lambda.getImplMethodSignature()));
        if (lambda.getImplMethodKind() != MethodHandleInfo.REF_invokeStatic && !code.isFinal()) {
            throw code.refusal(0, "a reference to a method that a subclass could override; make it static or final");
        }
        return code;
    }

    private static MethodCode codeOf(Class<?> type, Class<?> kind) {
        Method method = Arrays.stream(kind.getMethods())
                .filter(it -> Modifier.isAbstract(it.getModifiers()))
                .findFirst()
                .orElseThrow();
        MethodType signature = MethodType.methodType(method.getReturnType(), method.getParameterTypes());
        return MethodCode.of(
                type, method.getName(), signature.describeConstable().orElseThrow());
    }

    private static List<Object> capturesOf(SerializedLambda lambda) {
        return IntStream.range(0, lambda.getCapturedArgCount())
                .mapToObj(lambda::getCapturedArg)
                .toList();
    }

    /** Serialisation may call the lambda's private method even where its module is not open to ours. Nothing is written. */
    private static SerializedLambda describe(Object lambda) {
        var seen = new AtomicReference<Object>();
        try (var stream = new ObjectOutputStream(OutputStream.nullOutputStream()) {
            {
                enableReplaceObject(true);
            }

            @Override
            protected Object replaceObject(Object object) {
                seen.set(object);
                return null;
            }
        }) {
            stream.writeObject(lambda);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        require(
                seen.get() instanceof SerializedLambda,
                () -> "the code of " + lambda + " cannot be found, since its class is hidden");
        return (SerializedLambda) seen.get();
    }
}
