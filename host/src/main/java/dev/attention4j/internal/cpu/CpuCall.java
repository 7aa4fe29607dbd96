package dev.attention4j.internal.cpu;

import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.base.Workers;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.function.LongConsumer;
import java.util.function.Supplier;

/**
 * What all the workers of one call share.
 *
 * @param problem with its mask as a summary
 * @param statistics each row's maximum and sum, which forward keeps for backward; empty if no gradient is wanted
 */
record CpuCall(Problem problem, Tiling tiling, Map<Slot, Tensor> outputs, Tensor statistics) {
    Tensor output(Slot slot) {
        return outputs.get(slot);
    }

    /** Returns the keys in a tile; no more than there are, so that a small problem has small scratch memory. */
    int blockN() {
        return Math.clamp(problem.longestKey(), 1, tiling.blockN());
    }

    void run(long tasks, Supplier<? extends LongConsumer> workers) {
        Workers.run(tiling.threads(), tasks, workers);
    }
}
