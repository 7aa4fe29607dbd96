package dev.attention4j.internal.function;

import dev.attention4j.Options;
import dev.attention4j.Tensor;
import java.util.function.ToDoubleFunction;

/** The program that engines would get for some options, evaluated on the host. */
record Translated(Scoring scoring, Environment environment, Evaluator evaluator) {
    static Translated of(Options options) {
        var linker = new Linker();
        Scoring scoring = Scoring.of(linker, 0, false, false, options.score(), options.visible());
        Environment tables = linker.snapshot();
        var environment = new Environment(scoring.arguments(), tables.floats(), tables.ints());
        return new Translated(
                scoring, environment, new Evaluator(scoring.program().roots(), environment));
    }

    ToDoubleFunction<Expr> at(Evaluator.Pair pair) {
        return evaluator.at(pair);
    }

    double value(Evaluator.Pair pair) {
        return at(pair).applyAsDouble(scoring.program().value());
    }

    /** Returns the value with one element of the float tables moved. */
    double valueWith(int element, double step, Evaluator.Pair pair) {
        Tensor floats = environment.floats().orElseThrow();
        float before = floats.get(element);
        floats.set((float) (before + step), element);
        double value = value(pair);
        floats.set(before, element);
        return value;
    }
}
