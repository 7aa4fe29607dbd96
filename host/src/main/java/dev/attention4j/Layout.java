package dev.attention4j;

/** The order of the axes of q, k, v, their gradients, and the results. Masks and biases ignore it. */
public enum Layout {
    /** Batch, heads, sequence, head size. */
    BHSD,
    /** Batch, sequence, heads, head size. */
    BSHD
}
