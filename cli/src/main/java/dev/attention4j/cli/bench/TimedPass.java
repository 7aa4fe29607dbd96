package dev.attention4j.cli.bench;

import java.util.Locale;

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

    /** Returns its operations as a multiple of forward's. */
    double work() {
        return work;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
