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

/** Finds the code of a lambda, a method reference or an object, and what it has captured. */
final class Lambdas {
    private static final List<Expr> LEAVES = List.of(Expr.SCORE, Expr.BATCH, Expr.HEAD, Expr.POSITION, Expr.KEY);

    /** All instances of a lambda expression have one class, whose code is read once. */
    private static final ClassValue<Map<Class<?>, Formula>> FORMULAS = new ClassValue<>() {
        @Override
        protected Map<Class<?>, Formula> computeValue(Class<?> type) {
            return new ConcurrentHashMap<>();
        }
    };

    /** A function's code, with what stands for the values that it has captured, which are its first parameters. */
    record Closure(MethodCode code, List<Symbol> captured) {
        /** Returns all its arguments. A method reference may take as floats what its interface gives as ints. */
        List<Symbol> arguments(List<Symbol> given) {
            List<Symbol> all = new ArrayList<>(captured);
            for (Symbol symbol : given) {
                ClassDesc type = code.parameters().get(all.size());
                if (!type.isPrimitive()) {
                    throw code.refusal(0, "a parameter of type " + type.displayName());
                }
                all.add(
                        Symbol.typeOf(type) == Expr.Type.FLOAT
                                ? new Symbol.Computed(JavaOps.toFloat(((Symbol.Computed) symbol).expr()))
                                : symbol);
            }
            return all;
        }

        /** Returns its result in the type of its interface, with an int for a boolean. */
        Expr result(Symbol returned, Class<?> kind) {
            if (!(returned instanceof Symbol.Computed(Expr result))) {
                throw code.refusal(0, "a result that is an object");
            }
            return kind == ScoreFunction.class ? JavaOps.toFloat(result) : result;
        }
    }

    private final Formula.Builder builder = new Formula.Builder();
    /** Those of the function, and then those of the functions that it calls. */
    private final List<Object> captures = new ArrayList<>();

    private int closures;

    private Lambdas() {}

    /**
     * Reads a function of one of the two interfaces.
     *
     * @throws IllegalArgumentException naming what cannot be translated, and its line
     */
    static UserFunction read(Object function, Class<?> kind) {
        Map<Class<?>, Formula> known =
                FORMULAS.get(Objects.requireNonNull(function, "function").getClass());
        if (known.containsKey(kind)) {
            return new UserFunction(
                    known.get(kind), describe(function).map(Lambdas::capturesOf).orElse(List.of(function)));
        }
        var reader = new Lambdas();
        Formula formula = reader.translate(function, kind);
        // Another instance of one that calls a captured function may have captured other code.
        if (reader.closures == 1) {
            known.put(kind, formula);
        }
        return new UserFunction(formula, reader.captures);
    }

    Formula.Builder builder() {
        return builder;
    }

    /** Opens a function that the one being read has captured in a variable. */
    Closure open(Captured.Variable variable, Class<?> kind) {
        return closure(
                switch (variable.in(captures)) {
                    case ReadScore read -> read.given();
                    case ReadVisible read -> read.given();
                    case Object function -> function;
                },
                kind);
    }

    private Formula translate(Object function, Class<?> kind) {
        boolean isScore = kind == ScoreFunction.class;
        Closure closure = closure(function, kind);
        List<Symbol> given = LEAVES.stream()
                .skip(isScore ? 0 : 1)
                .<Symbol>map(Symbol.Computed::new)
                .toList();
        Expr result = closure.result(new BytecodeWalk(this, closure.code).call(closure.arguments(given)), kind);
        return builder.build(isScore ? result : JavaOps.isTrue(result));
    }

    private Closure closure(Object function, Class<?> kind) {
        closures++;
        Optional<SerializedLambda> lambda = describe(function);
        MethodCode code = lambda.map(it -> codeOf(it, function.getClass().getClassLoader()))
                .orElseGet(() -> codeOf(function.getClass(), kind));
        List<Symbol> captured = new ArrayList<>();
        for (Object value : lambda.map(Lambdas::capturesOf).orElse(List.of(function))) {
            var variable = new Captured.Variable(captures.size(), code.parameterName(captured.size()));
            captured.add(Symbol.of(variable, code.parameters().get(captured.size()), builder));
            captures.add(value);
        }
        return new Closure(code, captured);
    }

    private static MethodCode codeOf(SerializedLambda lambda, ClassLoader loader) {
        MethodCode code = MethodCode.find(
                        MethodCode.load(ClassDesc.ofInternalName(lambda.getImplClass()), loader),
                        lambda.getImplMethodName(),
                        MethodTypeDesc.ofDescriptor(lambda.getImplMethodSignature()))
                .orElseThrow(() -> withoutCode(lambda.getImplMethodName()));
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
        return MethodCode.find(
                        type, method.getName(), signature.describeConstable().orElseThrow())
                .orElseThrow(() -> withoutCode(type.getName()));
    }

    private static IllegalArgumentException withoutCode(String name) {
        return new IllegalArgumentException("a function needs code that can be read, but that of " + name
                + " is abstract, native or an interface's; write a lambda");
    }

    private static List<Object> capturesOf(SerializedLambda lambda) {
        return IntStream.range(0, lambda.getCapturedArgCount())
                .mapToObj(lambda::getCapturedArg)
                .toList();
    }

    /**
     * Returns what a lambda says of itself, or nothing for an object of a plain class. Serialisation may ask it even where its
     * module is not open to ours; nothing is written.
     */
    private static Optional<SerializedLambda> describe(Object lambda) {
        if (!lambda.getClass().isHidden()) {
            return Optional.empty();
        }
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
        return Optional.of((SerializedLambda) seen.get());
    }
}
