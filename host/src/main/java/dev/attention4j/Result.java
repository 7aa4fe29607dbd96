package dev.attention4j;

import java.util.Objects;

/**
 * What forward returned, or where it is to write.
 *
 * @param out the weighted values: like q, with the value size as its last axis
 * @param lse the natural logarithm of each row's softmax denominator: f32, shaped as {@code out} without its last axis
 */
public record Result(Tensor out, Tensor lse) {
    public Result {
        Objects.requireNonNull(out, "out");
        Objects.requireNonNull(lse, "lse");
    }
}
