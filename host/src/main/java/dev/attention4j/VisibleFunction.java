package dev.attention4j;

import java.io.Serializable;

/**
 * Says whether the query at position {@code p} of sequence {@code b} and head {@code h} sees key {@code j}. It may contain what a
 * {@link ScoreFunction} may.
 */
@FunctionalInterface
public interface VisibleFunction extends Serializable {
    boolean test(int b, int h, int p, int j);
}
