package dev.attention4j;

/** An input whose gradient backward can compute. */
public enum Gradient {
    Q,
    K,
    V,
    BIAS,
    SINKS,
    /**
     * The tables named in {@link Options#withScore}, in that order: their gradients lie end to end, each in row-major order, in
     * an f32 tensor of one axis. It is empty if there are none.
     */
    TABLES
}
