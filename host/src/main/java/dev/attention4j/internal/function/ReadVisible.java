package dev.attention4j.internal.function;

import dev.attention4j.Options;
import dev.attention4j.VisibleFunction;

/**
 * A mask function that has been read.
 *
 * @param inKernel whether kernels are to evaluate it even where it could be summarised, as calls that follow this one need
 */
public record ReadVisible(VisibleFunction given, UserFunction function, boolean inKernel) implements VisibleFunction {
    /** Reads a function, unless that has been done. */
    public static ReadVisible of(VisibleFunction given) {
        return given instanceof ReadVisible read
                ? read
                : new ReadVisible(given, Lambdas.read(given, VisibleFunction.class), false);
    }

    /** Returns the options with their mask function, if any, left to the kernels. */
    public static Options inKernel(Options options) {
        return options.visible()
                .map(ReadVisible::of)
                .map(it -> options.withVisible(new ReadVisible(it.given, it.function, true)))
                .orElse(options);
    }

    @Override
    public boolean test(int b, int h, int p, int j) {
        return given.test(b, h, p, j);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof ReadVisible that && given.equals(that.given);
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
