package dev.attention4j.internal.tensorcore;

import static dev.attention4j.kernels.attention.Operand.DK;
import static dev.attention4j.kernels.attention.Operand.DQ;
import static dev.attention4j.kernels.attention.Operand.DV;

import dev.attention4j.Gradient;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.hopper.HopperKeyGradients;
import dev.attention4j.kernels.hopper.HopperQueryGradient;
import dev.attention4j.kernels.hopper.HopperRecipe;
import dev.attention4j.kernels.hopper.TileShape;
import dev.attention4j.kernels.hopper.Traffic;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.Warpgroup;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The tiles of the {@code wgmma} kernels: the fastest on an H200 among those that spill no register. */
final class HopperShapes {
    /** From this many queries and keys on, fewer products outweigh the passes over the float32 sums of dQ. */
    private static final int SHORTEST_ATOMIC = 2048;

    private HopperShapes() {}

    /** Returns the shapes of forward that read the job's pages, if it has any; the best comes first. */
    static List<TileShape> forward(Job job) {
        return forwardBySize(job).stream()
                .filter(shape -> Traffic.readsPages(shape, job.variant().pageSize()))
                .toList();
    }

    /** Returns whether {@link #fused} takes the job. */
    static boolean canFuse(Job job) {
        int size = job.problem().headSize();
        return (size == 64 || size == 128)
                && job.problem().valueSize() == size
                && !job.variant().hasCostlyScores();
    }

    static boolean gainsByFusing(Job job) {
        Problem problem = job.problem();
        return canFuse(job) && Math.min(problem.queryCapacity(), job.keysSeen(1)) >= SHORTEST_ATOMIC;
    }

    /** Returns the kernel that writes dK, and dV if it is wanted, and adds to dQ. */
    static HopperRecipe fused(Job job, Set<Gradient> wanted) {
        var shape = new TileShape(128, job.size() == 64 ? 128 : 64);
        return new HopperKeyGradients(
                job.variant(), shape, wanted.contains(Gradient.V) ? List.of(DK, DV, DQ) : List.of(DK, DQ));
    }

    /** Returns the kernel that writes dK in each shape that it has: the best, and then those with fewer queries. */
    static List<HopperRecipe> keyGradients(Job job, boolean atomic) {
        if (atomic) {
            return List.of(fused(job, Set.of(Gradient.V)));
        }
        TileShape best = byKeys(job, true);
        List<HopperRecipe> recipes = new ArrayList<>();
        for (int queries = best.columns(); queries > 0; queries -= 32) {
            recipes.add(new HopperKeyGradients(
                    job.variant(),
                    new TileShape(best.rows(), queries),
                    job.size() > 128 ? List.of(DK) : List.of(DK, DV)));
        }
        return recipes;
    }

    /** Returns the kernels that write the wanted ones of dQ, dK and dV, repeatably. That of dK has the given shape. */
    static List<HopperRecipe> backward(Job job, TileShape shape, Set<Gradient> wanted, Summation summation) {
        List<HopperRecipe> recipes = new ArrayList<>();
        // A concurrent kernel relies on the one before it to have waited, which one without blocks has not.
        boolean concurrent = summation.concurrent() && job.problem().longestQuery() > 0;
        if (wanted.contains(Gradient.Q)) {
            Variant variant = job.queryGradientVariant(wanted, summation);
            recipes.add(new HopperQueryGradient(variant, byQueries(job), !concurrent));
        }
        Variant variant = job.variant().inParts(summation.parts(DK));
        List<Operand> ofKeys = Stream.of(Gradient.K, Gradient.V)
                .filter(wanted::contains)
                .map(gradient -> gradient == Gradient.K ? DK : DV)
                .toList();
        if (job.size() > 128) {
            // A thread has the registers for only one of them.
            for (Operand gradient : ofKeys) {
                TileShape own = gradient == DK ? shape : byKeys(job, false);
                recipes.add(new HopperKeyGradients(variant, own, List.of(gradient), concurrent));
                concurrent = variant.has(Feature.CHAINED);
            }
        } else if (!ofKeys.isEmpty()) {
            recipes.add(new HopperKeyGradients(variant, shape, ofKeys, concurrent));
        }
        return recipes;
    }

    private static List<TileShape> forwardBySize(Job job) {
        if (job.variant().hasLongCode() && job.size() > 64) {
            return List.of(new TileShape(128, 32), new TileShape(128, 64));
        }
        if (job.size() > 128) {
            boolean roomy = job.problem().valueSize() <= 128
                    && job.size() <= 192
                    && job.variant().scoreWeight() == 0;
            return roomy ? List.of(new TileShape(128, 96), new TileShape(128, 64)) : List.of(new TileShape(128, 64));
        }
        if (job.variant().scoreWeight() > 1) {
            return List.of(new TileShape(128, 64));
        }
        boolean tiledBias = job.variant().has(Feature.TILED_BIAS);
        if (job.size() > 64 && tiledBias) {
            return fills(job, 192)
                    ? List.of(new TileShape(192, 64), new TileShape(128, 64))
                    : List.of(new TileShape(128, 64), new TileShape(192, 64));
        }
        if (job.size() > 64 || (job.variant().has(Operand.BIAS) && !tiledBias)) {
            return List.of(new TileShape(128, 128), new TileShape(128, 64), new TileShape(192, 64));
        }
        // Four warpgroups hide the softmax best.
        TileShape best = fills(job, 256) ? new TileShape(256, 64) : new TileShape(128, 128);
        Stream<TileShape> all = Stream.of(
                best,
                new TileShape(192, tiledBias ? 64 : 128),
                new TileShape(128, 128),
                new TileShape(256, 64),
                new TileShape(128, 64),
                new TileShape(192, 64));
        return all.distinct().toList();
    }

    /** Returns whether tiles this tall fill the card. With fixed splits, the size of the batch must not change the bits. */
    private static boolean fills(Job job, int rows) {
        boolean many = job.requested().splits() > 0
                || job.byQueries(rows).blocks() >= job.device().multiprocessors();
        return many && job.problem().longestQuery() > rows - Warpgroup.ROWS;
    }

    private static TileShape byQueries(Job job) {
        Variant variant = job.variant();
        // A table whose term is not simply added needs the products again for its gradient.
        boolean keepsProducts = job.problem().gradients().contains(Gradient.TABLES)
                && variant.code().orElseThrow().terms().stream()
                        .anyMatch(term -> term.partial().isPresent());
        boolean roomy = job.size() <= 64 && !isCrowded(job) && !variant.has(Operand.BIAS) && !keepsProducts;
        boolean tight = variant.hasLongCode()
                || (job.size() > 64 && variant.scoreWeight() > 2 && variant.type() == Element.F16);
        return new TileShape(128, isWide(job) || tight ? 32 : roomy ? 128 : 64);
    }

    private static TileShape byKeys(Job job, boolean needsScoreGradient) {
        if (job.size() <= 64 && !job.variant().hasLongCode()) {
            // In f16, dS stays beside its rounded copy until that is known to fit.
            boolean tight = job.variant().has(Feature.MASK) || job.variant().type() == Element.F16;
            return new TileShape(128, job.variant().scoreWeight() > 0 ? 64 : tight ? 96 : 128);
        }
        return new TileShape(128, isCrowded(job) || (isWide(job) && needsScoreGradient) ? 32 : 64);
    }

    /** Returns whether a gradient leaves too few registers, or shared memory, for steps of 64 columns. */
    private static boolean isWide(Job job) {
        boolean plain = !job.hasCostlyScores() && !job.variant().hasSummary();
        return job.size() > (plain ? 192 : 128);
    }

    /** Backward keeps a slope beside each score where that depends on the score, as a softcap's does. */
    private static boolean isCrowded(Job job) {
        return job.variant().keepsSlopes() || job.variant().scoreWeight() > 1;
    }
}
