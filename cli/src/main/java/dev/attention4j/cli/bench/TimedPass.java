package dev.attention4j.cli.bench;

import dev.attention4j.Gradient;
import java.util.Locale;
import java.util.Set;

/** What is timed. */
public enum TimedPass {
    FORWARD(1),
    BACKWARD(2.5),
    /** Forward and then backward, as one. */
    BOTH(3.5);

    private final double work;

    TimedPass(double work) {
        this.work = work;
    }

    public Set<Gradient> gradients() {
        return this == FORWARD ? Set.of() : Set.of(Gradient.Q, Gradient.K, Gradient.V);
    }

    /** Returns its operations as a multiple of forward's. */
    double work() {
        return work;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
