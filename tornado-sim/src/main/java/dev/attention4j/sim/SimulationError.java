package dev.attention4j.sim;

/** A kernel or a task graph did what a device would not forgive. */
public final class SimulationError extends RuntimeException {
    private static final long serialVersionUID = 1;

    public SimulationError(String message) {
        super(message);
    }

    SimulationError(String message, Throwable cause) {
        super(message, cause);
    }
}
