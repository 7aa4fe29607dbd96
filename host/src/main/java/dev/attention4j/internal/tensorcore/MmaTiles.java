package dev.attention4j.internal.tensorcore;

import dev.attention4j.Gradient;
import dev.attention4j.Tiling;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.mma.KeyGradients;
import dev.attention4j.kernels.mma.QueryGradient;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.SharedTile;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The default tiles of the {@code mma.sync} kernels: the fastest on an H100 among those that spill no register. The last
 * of each list fits a card with 99 KB of shared memory.
 */
final class MmaTiles {
    private MmaTiles() {}

    /** Completes the requested tiling of forward, but for its splits. */
    static Tiling forward(Job job) {
        List<Tiling> tilings =
                forwardChoices(job).stream().map(tiles -> complete(job, tiles)).toList();
        return tilings.stream()
                .filter(tiling -> new MmaFamily().objections(job, tiling).isEmpty())
                .min(Comparator.comparingDouble(tiling -> job.fewQueries() ? 0 : seconds(job, tiling)))
                .orElse(tilings.getLast());
    }

    static QueryGradient queryGradient(Job job) {
        Tiles tiles;
        if (job.size() > 128) {
            tiles = new Tiles(64, job.hasCostlyScores() ? 16 : 32, 4, 1);
        } else if (job.hasCostlyScores()) {
            tiles = new Tiles(64, job.size() > 64 ? 32 : 64, 4, 1);
        } else if (job.size() > 64) {
            tiles = job.problem().isMasked() ? new Tiles(64, 64, 4, 1) : new Tiles(128, 32, 4, 1);
        } else {
            tiles = new Tiles(128, 64, 4, stages(job));
        }
        return new QueryGradient(job.variant(), tiles);
    }

    /** Returns one kernel for dK and dV, or one each where a thread cannot hold both. */
    static List<KeyGradients> keyGradients(Job job, Tiles tiles, Set<Gradient> wanted, boolean atomic) {
        boolean keys = wanted.contains(Gradient.K);
        boolean values = wanted.contains(Gradient.V);
        int vector = atomic ? job.atomicVector() : 0;
        if (keys && values && job.size() > 128) {
            return List.of(
                    new KeyGradients(job.variant(), tiles, true, false, vector),
                    new KeyGradients(job.variant(), tiles, false, true, 0));
        }
        return keys || values ? List.of(new KeyGradients(job.variant(), tiles, keys, values, vector)) : List.of();
    }

    /** Returns the tiles of the kernel for dK and dV that fit the card; the default comes first. */
    static List<Tiles> byKeys(Job job, boolean atomic) {
        int vector = atomic ? job.atomicVector() : 0;
        List<Tiles> choices;
        if (job.hasCostlyScores()) {
            choices = List.of(new Tiles(job.size() > 64 ? 16 : 32, 64, 4, 2));
        } else if (job.size() > 128) {
            choices = List.of(new Tiles(32, 64, 4, 2), new Tiles(16, 64, 4, 2));
        } else if (job.size() > 64) {
            boolean crowded = vector > 0 || job.variant().type() == Element.F16;
            choices = List.of(new Tiles(crowded ? 32 : 64, 64, 4, 2), new Tiles(32, 64, 4, 2));
        } else {
            choices = List.of(new Tiles(32, 128, 4, 2));
        }
        List<Tiles> fitting = Stream.concat(choices.stream(), besides(choices.getFirst(), atomic))
                .distinct()
                .filter(tiles -> new KeyGradients(job.variant(), tiles, true, true, vector).sharedBytes()
                        <= job.device().sharedBytes())
                .toList();
        return fitting.isEmpty() ? List.of(choices.getLast()) : fitting;
    }

    /** Returns tiles for a sweep, in which no warp holds more keys than in these. Atomics share dQ among four warps. */
    private static Stream<Tiles> besides(Tiles best, boolean atomic) {
        List<Tiles> others = new ArrayList<>();
        for (int warps = best.warps(); warps <= (atomic ? best.warps() : 8); warps *= 2) {
            for (int keys = best.keys() / best.warps(); keys >= Fragment.SIZE; keys /= 2) {
                for (int queries = Math.max(Fragment.SIZE, SharedTile.rowsPerPass(warps));
                        queries <= 64;
                        queries *= 2) {
                    others.add(new Tiles(queries, keys * warps, warps, best.stages()));
                }
            }
        }
        return others.stream();
    }

    private static List<Tiles> forwardChoices(Job job) {
        if (job.fewQueries()) {
            return decodeChoices(job);
        }
        Tiles small = new Tiles(64, job.size() > 128 && job.hasCostlyScores() ? 32 : 64, 4, 1);
        if (job.hasCostlyScores() || job.size() > 128) {
            return List.of(small);
        }
        boolean masked = job.problem().isMasked();
        boolean saving = job.variant().has(Feature.SAVING);
        var medium = new Tiles(128, masked && saving && job.size() > 64 ? 32 : 64, 4, masked ? 1 : stages(job));
        return job.size() == 64 && !saving ? List.of(new Tiles(128, 128, 4, 1), medium, small) : List.of(medium, small);
    }

    private static List<Tiles> decodeChoices(Job job) {
        Problem problem = job.problem();
        boolean twoStrips = problem.longestQuery() * job.packedHeads() <= 2 * Fragment.SIZE;
        if (problem.storage().pagedKeys() && twoStrips && !Job.isIndependent(problem)) {
            // Many small blocks hide each other's waits for page numbers: on an H200, 4.09 TB/s against 3.92.
            return List.of(new Tiles(Fragment.SIZE, 32, 1, 2));
        }
        int stages = problem.storage().pagedKeys() ? 2 : stages(job) + 1;
        return List.of(new Tiles(64, job.size() > 128 ? 32 : 64, 4, stages), new Tiles(64, 32, 4, 1));
    }

    /** A second stage is free where two blocks of 96 KB still fit a multiprocessor. */
    private static int stages(Job job) {
        return job.device().sharedBytes() >= 200 << 10 ? 2 : 1;
    }

    /** Fills the gaps in the request, so that the rows of a warp stay as near as they can to those of the default. */
    private static Tiling complete(Job job, Tiles tiles) {
        Tiling requested = job.requested();
        int warpRows = tiles.queries() / tiles.warps();
        int warps = requested.blockM() == 0
                ? tiles.warps()
                : Math.clamp(Integer.lowestOneBit(requested.blockM()) / warpRows, 1, 8);
        int threads = requested.threads() == 0 ? warps * Ptx.WARP : requested.threads();
        int queries = Math.max(Fragment.SIZE, Math.min(threads, 1024) / Ptx.WARP * warpRows);
        return requested.orElse(new Tiling(queries, tiles.keys(), threads, tiles.stages(), 0));
    }

    private static double seconds(Job job, Tiling tiling) {
        var cost = new MmaCost(job, MmaFamily.recipe(job, tiling));
        return cost.seconds(tiling.splits() > 0 ? tiling.splits() : cost.bestSplits());
    }
}
