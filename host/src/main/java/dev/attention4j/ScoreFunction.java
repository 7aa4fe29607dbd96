package dev.attention4j;

import java.io.Serializable;

/**
 * Changes a score, given its sequence {@code b}, query head {@code h}, query position {@code p} and key {@code j}. Its bytecode
 * is compiled into the kernels; see {@link Options#withScore} for what it may contain. It is {@link Serializable} only
 * because that is how Java tells where a lambda's code is.
 */
@FunctionalInterface
public interface ScoreFunction extends Serializable {
    /** Returns the new score, or −∞ to hide the key. Engines compute doubles in float32. */
    double apply(float s, int b, int h, int p, int j);
}
