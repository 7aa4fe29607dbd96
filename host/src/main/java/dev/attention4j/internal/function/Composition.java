package dev.attention4j.internal.function;

import dev.attention4j.internal.base.Recent;
import dev.attention4j.internal.function.Linker.Linked;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The steps that a call takes from a scaled product to a score. Its arguments are those of the functions, and then the
 * {@link BuiltIn} ones.
 *
 * @param visible a mask function that is to be evaluated in the kernel
 * @param words the number of the functions' arguments
 */
public record Composition(
        boolean softcap, boolean bias, boolean alibi, Optional<Linked> score, Optional<Linked> visible, int words) {
    /** The arguments that follow the functions'. */
    enum BuiltIn {
        FIRST_BATCH,
        FIRST_HEAD,
        SOFTCAP,
        INVERSE_SOFTCAP
    }

    private static final Recent<Composition, ScoreProgram> PROGRAMS = new Recent<>(64);

    public ScoreProgram program() {
        synchronized (PROGRAMS) {
            Optional<ScoreProgram> known = PROGRAMS.find(this);
            ScoreProgram program = known.orElseGet(this::compose);
            if (known.isEmpty()) {
                PROGRAMS.put(this, program);
            }
            return program;
        }
    }

    /** Returns the score function alone, with the same arguments. */
    Composition ofFunction() {
        return new Composition(false, false, false, score, Optional.empty(), words);
    }

    /** Returns the mask function alone, likewise. */
    Composition ofVisible() {
        return new Composition(false, false, false, Optional.empty(), visible, words);
    }

    @SuppressWarnings("EnumOrdinal") // Never stored.
    int numberOf(BuiltIn argument) {
        return words + argument.ordinal();
    }

    private Expr builtInSteps() {
        Expr s = Expr.SCORE;
        if (softcap) {
            s = argument(BuiltIn.SOFTCAP)
                    .times(s.times(argument(BuiltIn.INVERSE_SOFTCAP)).tanh());
        }
        if (bias) {
            s = s.plus(Expr.BIAS);
        }
        if (alibi) {
            s = s.minus(Expr.SLOPE.times(Expr.DISTANCE.abs()));
        }
        return s;
    }

    private ScoreProgram compose() {
        Expr value = score.map(function -> applied(function, builtInSteps())).orElseGet(this::builtInSteps);
        Set<Integer> trained = score.stream()
                .flatMap(function -> function.trained().stream().map(table -> function.firstTable() + table))
                .collect(Collectors.toSet());
        ScoreProgram program = ScoreProgram.of(value, trained, words + BuiltIn.values().length)
                .replaced(Guards.failure(value), Float.NaN);
        if (visible.isEmpty()) {
            return program;
        }
        Expr shown = applied(visible.get(), Expr.SCORE);
        return program.replaced(shown.not(), Float.NEGATIVE_INFINITY).replaced(Guards.failure(shown), Float.NaN);
    }

    /** A function counts sequences and heads from the start of the call, and an engine from that of its chunk. */
    private Expr applied(Linked function, Expr s) {
        return function.expr().rewrite(step -> switch (step.op()) {
            case SCORE -> s;
            case BATCH -> step.plus(Expr.argument(Expr.Type.INT, numberOf(BuiltIn.FIRST_BATCH)));
            case HEAD -> step.plus(Expr.argument(Expr.Type.INT, numberOf(BuiltIn.FIRST_HEAD)));
            default -> step;
        });
    }

    private Expr argument(BuiltIn argument) {
        return Expr.argument(Expr.Type.FLOAT, numberOf(argument));
    }
}
