package dev.attention4j.internal.check;

import dev.attention4j.internal.problem.Slot;

/** The normal distribution of a made-up tensor's elements. */
record Spread(double mean, double deviation) {
    static final Spread UNIT = new Spread(0, 1);

    /** Returns that of q, k, v or dout. */
    static Spread of(Recipe recipe, Slot slot) {
        if (recipe.has(Trait.LARGE_DSCORES)) {
            // Products of dout and v reach 700,000, and small queries and keys bring dq and dk back into range.
            double large = 500 / Math.pow(Math.max(1, recipe.sizes().valueSize()), 0.25);
            return new Spread(0, slot == Slot.Q || slot == Slot.K ? 0.01 : large);
        }
        if (slot == Slot.Q) {
            return new Spread(0, recipe.has(Trait.LARGE_SCORES) ? 100 : recipe.has(Trait.DOMINANT_KEY) ? 1 : 2);
        }
        if (slot != Slot.K && recipe.has(Trait.SHARED_MEAN)) {
            return new Spread(slot == Slot.V ? 6 : -1, 0.2);
        }
        return UNIT;
    }
}
