package dev.attention4j;

import dev.attention4j.internal.plan.Planner;

/** {@link Attention#bind} and caches on another planner than the installed one. */
public final class BoundCalls {
    private BoundCalls() {}

    public static BoundAttention bind(
            Planner planner, Inputs inputs, Options options, Result result, Gradients gradients) {
        return new BoundAttention(planner, inputs, options, result, gradients);
    }

    public static KvCache build(Planner planner, KvCacheBuilder builder) {
        return builder.build(planner);
    }
}
