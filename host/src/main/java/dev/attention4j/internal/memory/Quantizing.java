package dev.attention4j.internal.memory;

import dev.attention4j.Tensor;
import java.util.Optional;

/**
 * New tokens on their way into 8-bit pages.
 *
 * @param keys from floats, {@code [tokens,heads,size]}, to pages
 * @param values the same, unless they are the start of the keys
 * @param keyScales those of the pages; like the next, addressed as their rows are
 * @param ownScales whether each row is to get a scale that fits it; otherwise the scales are fixed
 */
public record Quantizing(
        Transfer keys, Optional<Transfer> values, Tensor keyScales, Tensor valueScales, boolean ownScales) {}
