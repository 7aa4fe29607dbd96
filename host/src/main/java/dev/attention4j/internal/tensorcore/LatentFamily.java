package dev.attention4j.internal.tensorcore;

import static dev.attention4j.kernels.hopper.LatentForward.TILES;

import dev.attention4j.Gradient;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.hopper.LatentForward;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Ptx;
import java.util.List;
import java.util.Set;

/** The {@code wgmma} forward for wide latent values on sm_90, where many heads or queries share each key. */
final class LatentFamily implements KernelFamily {
    private static final Tiling SHAPE =
            new Tiling(TILES.queries(), TILES.keys(), TILES.warps() * Ptx.WARP, TILES.stages(), 0);

    /** Each warpgroup sums whole panels, and at most 256 columns. */
    private static final List<Integer> VALUE_SIZES = List.of(384, 512);

    @Override
    public String name() {
        return "latent wgmma";
    }

    @Override
    public boolean concerns(Job job) {
        return job.isWideLatent();
    }

    @Override
    public Tiling tiling(Job job) {
        Tiling tiling = job.requested().orElse(SHAPE);
        boolean chooses = concerns(job) && tiling.equals(SHAPE);
        return chooses ? SHAPE.withSplits(new MmaCost(job, MmaFamily.recipe(job, SHAPE)).bestSplits()) : tiling;
    }

    @Override
    public List<String> objections(Job job, Tiling tiling) {
        List<String> reasons = HopperFamily.hardwareObjections(job);
        if (!concerns(job) || !VALUE_SIZES.contains(job.problem().valueSize())) {
            reasons.add("it takes latent values of the sizes " + VALUE_SIZES);
        } else if (job.problem().longestQuery() * job.packedHeads() <= Fragment.SIZE) {
            reasons.add("it needs more than " + Fragment.SIZE + " queries for each key head");
        }
        if (job.isInvariant()) {
            reasons.add(HopperFamily.NOT_INVARIANT);
        }
        if (reasons.isEmpty() && !tiling.withSplits(0).equals(SHAPE)) {
            reasons.add("it has no such tiling; attn tune --list shows those that it has");
        }
        return reasons;
    }

    @Override
    public List<Tiling> candidates(Job job) {
        Tiling best = tiling(job.requesting(Tiling.AUTO));
        return objections(job, best).isEmpty() ? List.of(best, best.withSplits(2 * best.splits())) : List.of();
    }

    @Override
    public Estimate estimate(Job job, Tiling tiling) {
        Problem problem = job.problem();
        long rounds = Math.ceilDiv(job.splitGrid(tiling).blocks(), job.device().multiprocessors());
        long steps = Math.ceilDiv(job.keysSeen(TILES.queries()), (long) TILES.keys() * tiling.splits());
        double operations = 2.0 * TILES.queries() * TILES.keys() * (problem.headSize() + problem.valueSize());
        return new Estimate(
                Fragment.SIZE + "x" + TILES.keys(),
                recipe(job).sharedBytes(),
                rounds * (steps + 1) * operations / HopperFamily.OPERATIONS_PER_SECOND);
    }

    @Override
    public List<Launch> forward(Job job, Tiling tiling, Arguments arguments) {
        return List.of(Launch.of(recipe(job), job.splitGrid(tiling), arguments));
    }

    /** A problem with gradients is never latent. */
    @Override
    public List<Tiling> backwardTilings(Job job, boolean atomic) {
        return List.of();
    }

    @Override
    public List<Launch> backward(
            Job job, Tiling tiling, Set<Gradient> wanted, Summation summation, Arguments arguments) {
        throw new IllegalArgumentException("the latent kernel has no tiling of backward, such as " + tiling);
    }

    private static LatentForward recipe(Job job) {
        return new LatentForward(job.variant().withPackedHeads(job.packedHeads()));
    }
}
