package dev.attention4j.internal.tensorcore;

import dev.attention4j.Gradient;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.mma.Forward;
import dev.attention4j.kernels.mma.KeyGradients;
import dev.attention4j.kernels.mma.QueryGradient;
import dev.attention4j.kernels.mma.Sharing;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Slice;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The {@code mma.sync} kernels, which run every problem that the engine takes on every card that it takes. */
final class MmaFamily implements KernelFamily {
    private static final List<Integer> WARPS = List.of(1, 2, 4, 8);
    private static final int MOST_STAGES = 4;

    /** Of a thread's 255 registers, this many may hold scores and output. */
    private static final int MOST_ACCUMULATORS = 192;

    @Override
    public String name() {
        return "mma.sync";
    }

    @Override
    public Tiling tiling(Job job) {
        if (SmallForward.applies(job)) {
            return new SmallForward(job).bestMma();
        }
        Tiling tiling = MmaTiles.forward(job);
        return tiling.splits() > 0 ? tiling : tiling.withSplits(new MmaCost(job, recipe(job, tiling)).bestSplits());
    }

    @Override
    public List<String> objections(Job job, Tiling tiling) {
        List<String> reasons = shapeObjections(job, tiling);
        if (!reasons.isEmpty()) {
            return reasons;
        }
        Forward recipe = recipe(job, tiling);
        if (recipe.accumulators() > MOST_ACCUMULATORS) {
            reasons.add("a thread can hold " + MOST_ACCUMULATORS + " scores and outputs, but would hold "
                    + recipe.accumulators() + "; use smaller blocks or more threads");
        }
        if (recipe.sharedBytes() > job.device().sharedBytes()) {
            reasons.add("a block may have " + job.device().sharedBytes() + " bytes of shared memory, but would need "
                    + recipe.sharedBytes() + "; use smaller blocks or fewer stages");
        }
        return reasons;
    }

    @Override
    public List<Tiling> candidates(Job job) {
        List<Tiling> candidates = new ArrayList<>();
        for (int warps : job.fewQueries() ? List.of(1, 2, 4) : List.of(4, 8)) {
            for (int strips = 1; strips <= (job.fewQueries() ? 1 : 2); strips++) {
                for (int keys = 32; keys <= 128; keys *= 2) {
                    for (int stages = 1; stages <= (job.fewQueries() ? 3 : 2); stages++) {
                        var shape = new Tiling(warps * strips * Fragment.SIZE, keys, warps * Ptx.WARP, stages, 0);
                        int splits = tiling(job.requesting(shape)).splits();
                        candidates.add(shape.withSplits(splits));
                        if (splits > 1) {
                            candidates.addAll(List.of(shape.withSplits(splits / 2), shape.withSplits(2 * splits)));
                        }
                    }
                }
            }
        }
        return candidates;
    }

    @Override
    public Estimate estimate(Job job, Tiling tiling) {
        Forward recipe = recipe(job, tiling);
        return new Estimate(
                Math.max(Fragment.SIZE, tiling.blockM() / recipe.tiles().warps()) + "x" + tiling.blockN(),
                recipe.sharedBytes(),
                new MmaCost(job, recipe).seconds(tiling.splits()));
    }

    @Override
    public List<Launch> forward(Job job, Tiling tiling, Arguments arguments) {
        Grid grid = job.splitGrid(tiling);
        return slices(job, tiles(tiling)).stream()
                .map(slice -> Launch.of(recipe(job, tiling, slice), grid, arguments))
                .toList();
    }

    @Override
    public List<Tiling> backwardTilings(Job job, boolean atomic) {
        return MmaTiles.byKeys(job, atomic).stream()
                .map(tiles -> new Tiling(tiles.queries(), tiles.keys(), tiles.warps() * Ptx.WARP, tiles.stages(), 1))
                .toList();
    }

    @Override
    public List<Launch> backward(
            Job job, Tiling tiling, Set<Gradient> wanted, Summation summation, Arguments arguments) {
        List<Launch> launches = new ArrayList<>();
        for (KeyGradients recipe : MmaTiles.keyGradients(job, tiles(tiling), wanted, summation)) {
            launches.add(Launch.of(
                    recipe,
                    summation.divided(job.byKeys(recipe.tiles().keys()), Operand.DK),
                    summation.in(arguments, Operand.DK)));
        }
        if (wanted.contains(Gradient.Q) && !summation.atomic()) {
            for (Slice slice : Slice.cover(job.problem().headSize())) {
                Variant variant = job.queryGradientVariant(slice.first() == 0 ? wanted : Set.of(), summation);
                launches.add(launch(job, MmaTiles.queryGradient(job, variant, slice), summation, arguments));
            }
        }
        return launches;
    }

    static Launch launch(Job job, QueryGradient recipe, Summation summation, Arguments arguments) {
        return Launch.of(
                recipe,
                summation.divided(job.byQueries(recipe.tiles().queries()), Operand.DQ),
                summation.in(arguments, Operand.DQ));
    }

    /** Returns the first kernel of forward, which is the largest. */
    static Forward recipe(Job job, Tiling tiling) {
        return recipe(job, tiling, slices(job, tiles(tiling)).getFirst());
    }

    /** Returns the columns of each kernel of forward. */
    static List<Slice> slices(Job job, Tiles tiles) {
        return Slice.cover(job.problem().valueSize(), warpColumns(job) * new Sharing(tiles).warps());
    }

    /** Returns the most columns of out that a warp can hold. Invariant bits need two copies of them. */
    static int warpColumns(Job job) {
        return Slice.WIDEST / (job.isInvariant() ? 2 : 1);
    }

    private static Forward recipe(Job job, Tiling tiling, Slice slice) {
        return new Forward(
                job.variant().withPackedHeads(job.packedHeads()), tiles(tiling), slice, MmaTiles.isCramped(job));
    }

    private static Tiles tiles(Tiling tiling) {
        return new Tiles(tiling.blockM(), tiling.blockN(), Math.ceilDiv(tiling.threads(), Ptx.WARP), tiling.stages());
    }

    /** Returns whether the warps can share the strips of a tile that has too few for them. */
    private static boolean canShare(Job job, Tiles tiles) {
        int warps = new Sharing(tiles).warps();
        int size = job.problem().valueSize();
        return warps * tiles.queries() == tiles.warps() * Fragment.SIZE
                && tiles.queries() % Math.max(Fragment.SIZE, SharedTile.rowsPerPass(tiles.warps())) == 0
                && tiles.keys() % (warps * Fragment.SIZE) == 0
                && Integer.bitCount(size) == 1
                && size >= warps * Fragment.SIZE
                && !job.variant().savesResidual();
    }

    private static List<String> shapeObjections(Job job, Tiling tiling) {
        List<String> reasons = new ArrayList<>();
        int warps = tiling.threads() / Ptx.WARP;
        if (tiling.threads() % Ptx.WARP != 0 || !WARPS.contains(warps)) {
            reasons.add("threads must be 32, 64, 128 or 256, but are " + tiling.threads() + "; choose one of those");
        } else if ((tiling.blockM() % (warps * Fragment.SIZE) != 0 && !canShare(job, tiles(tiling)))
                || tiling.blockM() > 512) {
            reasons.add("with " + tiling.threads() + " threads block-m must be a multiple of " + warps * Fragment.SIZE
                    + " up to 512, but is " + tiling.blockM() + "; change either");
        }
        boolean tiny = tiling.blockN() == Fragment.SIZE && SharedTile.rowsPerPass(warps) <= Fragment.SIZE;
        if (!tiny && (tiling.blockN() % Integer.SIZE != 0 || tiling.blockN() > 256)) {
            reasons.add("block-n must be a multiple of 32 up to 256, or 16 with at most 128 threads, but is "
                    + tiling.blockN() + "; choose one of those");
        }
        if (tiling.stages() > MOST_STAGES) {
            reasons.add("stages must be at most " + MOST_STAGES + ", but are " + tiling.stages() + "; use fewer");
        }
        return reasons;
    }
}
