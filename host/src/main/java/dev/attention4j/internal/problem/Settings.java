package dev.attention4j.internal.problem;

import dev.attention4j.Gradient;
import dev.attention4j.Options;
import dev.attention4j.Tiling;
import java.util.Set;

/**
 * What stays the same for the life of a prepared call, so that kernels may be specialised on it.
 *
 * @param gradients those that backward may be asked for; empty for forward alone
 * @param requested the caller's choices of tiling, with 0 where the engine is to choose
 * @param backward the same for backward, or else what was tuned
 * @param repeatable whether backward must give the same bits on each run
 * @param batchInvariant whether a row of forward must have the same bits whatever else the problem holds
 * @param latent whether V is the first columns of K; never with gradients
 */
public record Settings(
        float scale,
        Band band,
        Set<Gradient> gradients,
        Tiling requested,
        Tiling backward,
        boolean repeatable,
        boolean batchInvariant,
        boolean latent) {
    public static Settings of(Options options, long headSize, Set<Gradient> gradients) {
        return new Settings(
                (float) options.scale().orElse(1 / Math.sqrt((double) Math.max(1, headSize))),
                Band.of(options),
                Set.copyOf(gradients),
                options.tiling(),
                options.backwardTiling(),
                options.isRepeatable(),
                options.isBatchInvariant(),
                false);
    }

    Settings withBand(Band other) {
        return new Settings(scale, other, gradients, requested, backward, repeatable, batchInvariant, latent);
    }

    Settings withRequested(Tiling tiling) {
        return new Settings(scale, band, gradients, tiling, backward, repeatable, batchInvariant, latent);
    }

    Settings withBackward(Tiling tiling) {
        return new Settings(scale, band, gradients, requested, tiling, repeatable, batchInvariant, latent);
    }

    /** Returns these settings with other gradients wanted. */
    public Settings withGradients(Set<Gradient> wanted) {
        return new Settings(scale, band, Set.copyOf(wanted), requested, backward, repeatable, batchInvariant, latent);
    }

    /** Returns these settings for a forward whose values are the start of its keys. */
    public Settings asLatent() {
        return new Settings(scale, band, gradients, requested, backward, repeatable, batchInvariant, true);
    }
}
