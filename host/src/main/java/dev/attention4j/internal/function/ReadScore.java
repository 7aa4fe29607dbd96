package dev.attention4j.internal.function;

import dev.attention4j.ScoreFunction;
import java.util.List;

/** A score function that has been read. */
public record ReadScore(ScoreFunction given, UserFunction function) implements ScoreFunction {
    /** Reads a function, unless that has been done. */
    public static ReadScore of(ScoreFunction given) {
        return given instanceof ReadScore read ? read : new ReadScore(given, Lambdas.read(given, ScoreFunction.class));
    }

    /** Returns this with the gradients of some of the arrays and tensors that it reads. */
    public ReadScore training(List<?> tables) {
        return new ReadScore(given, function.training(tables));
    }

    @Override
    public double apply(float s, int b, int h, int p, int j) {
        return given.apply(s, b, h, p, j);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof ReadScore that
                && given.equals(that.given)
                && function.trained().equals(that.function.trained());
    }

    @Override
    public int hashCode() {
        return given.hashCode();
    }

    @Override
    public String toString() {
        return given.toString();
    }
}
