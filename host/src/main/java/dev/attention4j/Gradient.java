package dev.attention4j;

/** An input whose gradient backward can compute. */
public enum Gradient {
    Q,
    K,
    V,
    BIAS,
    SINKS
}
