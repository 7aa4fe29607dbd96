package dev.attention4j.internal.function;

import dev.attention4j.ScoreFunction;
import dev.attention4j.VisibleFunction;
import dev.attention4j.internal.function.Composition.BuiltIn;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;

/**
 * What a problem does to its scores, if that is more than to add a bias. Engines need only the first three components.
 *
 * @param arguments the run-time words of the program
 * @param trainedElements the length of the tables' gradient, whose elements are the first of the float tables
 * @param score the caller's own function, which the reference calls
 * @param visible the same, if the program has a mask function
 */
public record Scoring(
        ScoreProgram program,
        List<Integer> arguments,
        int trainedElements,
        Composition composition,
        Optional<ScoreFunction> score,
        Optional<VisibleFunction> visible) {

    private static final AtomicReference<Scoring> LAST_BUILT_IN = new AtomicReference<>();

    /** Reads the functions' numbers, and leaves their tables in the linker. */
    public static Scoring of(
            Linker linker,
            float softcap,
            boolean bias,
            boolean alibi,
            Optional<ScoreFunction> score,
            Optional<VisibleFunction> visible) {
        Optional<Linker.Linked> ofScore =
                score.map(it -> linker.link(ReadScore.of(it).function()));
        Optional<Linker.Linked> ofVisible =
                visible.map(it -> linker.link(ReadVisible.of(it).function()));
        List<Integer> words = new ArrayList<>(linker.words());
        var composition = new Composition(softcap > 0, bias, alibi, ofScore, ofVisible, words.size());
        for (BuiltIn argument : BuiltIn.values()) {
            words.add(
                    switch (argument) {
                        case FIRST_BATCH, FIRST_HEAD -> 0;
                        case SOFTCAP -> Float.floatToIntBits(softcap);
                        case INVERSE_SOFTCAP -> Float.floatToIntBits(Math.min(1 / softcap, Float.MAX_VALUE));
                    });
        }
        return new Scoring(
                composition.program(), List.copyOf(words), linker.trainedElements(), composition, score, visible);
    }

    /** Returns that of built-in steps alone. A decoder asks for the same one at each token, so the last is kept. */
    public static Scoring builtIn(float softcap, boolean bias, boolean alibi) {
        Scoring last = LAST_BUILT_IN.get();
        if (last == null
                || last.softcap() != softcap
                || last.composition.bias() != bias
                || last.composition.alibi() != alibi) {
            last = of(new Linker(), softcap, bias, alibi, Optional.empty(), Optional.empty());
            LAST_BUILT_IN.set(last);
        }
        return last;
    }

    /** Returns the softcap, or 0 for none. */
    public float softcap() {
        return Float.intBitsToFloat(word(BuiltIn.SOFTCAP));
    }

    /** Returns the index in the caller's call of the problem's first sequence. */
    public int firstBatch() {
        return word(BuiltIn.FIRST_BATCH);
    }

    public int firstHead() {
        return word(BuiltIn.FIRST_HEAD);
    }

    /** Returns the program of the score function alone, which takes the same arguments. */
    public ScoreProgram ofFunction() {
        return composition.ofFunction().program();
    }

    /** Returns this with its arguments and tables replaced, and with evaluations of the translations in place of the caller's functions. */
    public Scoring evaluated(Environment environment) {
        var moved = new Scoring(program, environment.arguments(), trainedElements, composition, score, visible);
        ScoreFunction shown = moved.evaluating(composition.ofVisible().program(), environment);
        VisibleFunction test = (b, h, p, j) -> {
            double value = shown.apply(0, b, h, p, j);
            if (Double.isNaN(value)) {
                throw new IndexOutOfBoundsException("in the mask function");
            }
            return value == 0;
        };
        return new Scoring(
                program,
                moved.arguments,
                trainedElements,
                composition,
                score.map(_ -> moved.evaluating(ofFunction(), environment)),
                visible.map(_ -> test));
    }

    /** Returns this as a chunk sees it, whose indices start at the given ones. */
    public Scoring shifted(int batch, int head) {
        List<Integer> words = new ArrayList<>(arguments);
        words.set(composition.numberOf(BuiltIn.FIRST_BATCH), firstBatch() + batch);
        words.set(composition.numberOf(BuiltIn.FIRST_HEAD), firstHead() + head);
        return new Scoring(program, List.copyOf(words), trainedElements, composition, score, visible);
    }

    private ScoreFunction evaluating(ScoreProgram part, Environment environment) {
        var evaluator = new Evaluator(List.of(part.value()), environment);
        return (s, b, h, p, j) -> evaluator
                .at(new Evaluator.Pair(s, b - firstBatch(), h - firstHead(), p, j))
                .applyAsDouble(part.value());
    }

    private int word(BuiltIn argument) {
        return arguments.get(composition.numberOf(argument));
    }
}
