package dev.attention4j.internal.cpu;

import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.base.Workers;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.function.Supplier;

/**
 * The call that some workers are running. They outlast it, and reach its tensors only through here, so that they hold
 * none of them once it has {@linkplain #end ended}.
 */
final class CpuCall {
    /** Up to this many floats, scratch memory has room for a whole tile, so that a growing sequence never outgrows it. */
    private static final int SMALL_TILE = 1 << 18;

    final int headSize;
    final int valueSize;
    final boolean latent;

    /** The most keys that a tile can have. */
    final int tileKeys;

    private Problem problem;
    private Tiling tiling;
    private Map<Slot, Tensor> results;
    private Optional<MaskSummary> summary = Optional.empty();

    /** Fixes the sizes of the workers' scratch memory. */
    CpuCall(Problem first, Tiling tiling) {
        headSize = first.headSize();
        valueSize = first.valueSize();
        latent = first.isLatent();
        long keys = Math.max(2 * first.longestKey(), SMALL_TILE / Tilings.rowFloats(first));
        tileKeys = Math.clamp(keys, 1, tiling.blockN());
    }

    /** Returns whether the workers have room for another problem. */
    boolean suits(Problem next, Tiling nextTiling) {
        return next.headSize() == headSize
                && next.valueSize() == valueSize
                && next.isLatent() == latent
                && Math.min(next.longestKey(), nextTiling.blockN()) <= tileKeys;
    }

    /** Starts on a problem whose mask, if it has one, is a summary. */
    void begin(Problem next, Tiling nextTiling, Map<Slot, Tensor> nextResults) {
        problem = next;
        tiling = nextTiling;
        results = nextResults;
        summary = next.summary();
    }

    void end() {
        problem = null;
        results = null;
        summary = Optional.empty();
    }

    Problem problem() {
        return problem;
    }

    Tiling tiling() {
        return tiling;
    }

    Optional<MaskSummary> summary() {
        return summary;
    }

    boolean has(Slot slot) {
        return problem.has(slot) || results.containsKey(slot);
    }

    /** Returns an input or a result. */
    Tensor tensor(Slot slot) {
        Tensor input = problem.tensor(slot);
        return input != null ? input : results.get(slot);
    }

    void run(long tasks, Supplier<? extends LongConsumer> workers) {
        Workers.run(tiling.threads(), tasks, workers);
    }
}
