package dev.attention4j.internal.tensorcore;

import dev.attention4j.Gradient;
import dev.attention4j.Tiling;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Storage;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.mma.BiasGradient;
import dev.attention4j.kernels.mma.Forward;
import dev.attention4j.kernels.mma.KeyGradients;
import dev.attention4j.kernels.mma.QueryGradient;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Slice;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The default tiles of the {@code mma.sync} kernels: the fastest on an H100 among those that spill no register. Where
 * they do not fit the shared memory of a card, smaller ones stand in.
 */
final class MmaTiles {
    /** The rows that a block owns, the rows that pass by, and its warps, from the largest down. */
    private static final List<Tiles> SMALLER = List.of(
            new Tiles(128, 32, 8, 1),
            new Tiles(64, 64, 4, 1),
            new Tiles(64, 32, 4, 1),
            new Tiles(64, 16, 4, 1),
            new Tiles(32, 16, 2, 1),
            new Tiles(16, 16, 1, 1));

    /** For latent values that are too wide for one warp, from the best down. */
    private static final List<Tiles> LATENT = List.of(
            new Tiles(64, 32, 8, 3),
            new Tiles(64, 32, 8, 2),
            new Tiles(32, 64, 8, 2),
            new Tiles(32, 32, 4, 2),
            new Tiles(16, 64, 4, 2),
            new Tiles(16, 32, 2, 2),
            new Tiles(16, 32, 2, 1));

    private MmaTiles() {}

    /** Completes the requested tiling of forward, but for its splits. */
    static Tiling forward(Job job) {
        List<Tiles> choices = forwardChoices(job);
        Predicate<Tiling> legal =
                tiling -> new MmaFamily().objections(job, tiling).isEmpty();
        return choices.stream()
                .map(tiles -> complete(job, tiles))
                .filter(legal)
                .min(Comparator.comparingDouble(tiling ->
                        job.fewQueries() || job.problem().isLatent() || job.isInvariant() ? 0 : seconds(job, tiling)))
                .or(() -> smaller(choices.getLast())
                        .map(tiles -> complete(job, tiles))
                        .filter(legal)
                        .findFirst())
                .orElseGet(() -> complete(job, choices.getLast()));
    }

    /** Returns the shared memory without which the job cannot run. */
    static int leastSharedBytes(Job job) {
        Tiles least = SMALLER.getLast();
        Slice slice = MmaFamily.slices(job, least).getFirst();
        KernelRecipe largest = job.problem().gradients().isEmpty()
                ? new Forward(job.variant(), least, slice, isCramped(job))
                : new KeyGradients(job.variant(), least, slice, slice, 0);
        return largest.sharedBytes();
    }

    /** Returns whether not even the smallest tiles of forward leave room for whole rows of k. */
    static boolean isCramped(Job job) {
        Tiles least = SMALLER.getLast();
        var whole =
                new Forward(job.variant(), least, MmaFamily.slices(job, least).getFirst(), false);
        return whole.sharedBytes() > job.device().sharedBytes();
    }

    static QueryGradient queryGradient(Job job, Variant variant, Slice slice) {
        return fitting(job, smaller(byQueries(job)), tiles -> new QueryGradient(variant, tiles, slice));
    }

    static BiasGradient biasGradient(Job job) {
        return fitting(job, smaller(new Tiles(64, 32, 4, 1)), tiles -> new BiasGradient(job.variant(), tiles));
    }

    /** Returns one kernel for dK and dV, or one for each slice of either where a thread cannot hold both. */
    static List<KeyGradients> keyGradients(Job job, Tiles tiles, Set<Gradient> wanted, Summation summation) {
        Variant variant = job.variant().inParts(summation.parts(Operand.DK));
        int vector = summation.atomic() ? job.atomicVector() : 0;
        List<Slice> keys =
                wanted.contains(Gradient.K) ? Slice.cover(job.problem().headSize()) : List.of();
        List<Slice> values =
                wanted.contains(Gradient.V) ? Slice.cover(job.problem().valueSize()) : List.of();
        if (!keys.isEmpty() && !values.isEmpty() && job.size() <= 128) {
            return List.of(new KeyGradients(variant, tiles, keys.getFirst(), values.getFirst(), vector));
        }
        return Stream.concat(
                        keys.stream().map(slice -> new KeyGradients(variant, tiles, slice, Slice.NONE, vector)),
                        values.stream().map(slice -> new KeyGradients(variant, tiles, Slice.NONE, slice, 0)))
                .toList();
    }

    /** Returns the tiles of the kernel for dK and dV that fit the card; the default comes first. */
    static List<Tiles> byKeys(Job job, boolean atomic) {
        Stream<Tiles> staged = smaller(transposedByKeys(job, atomic))
                .map(tiles -> new Tiles(tiles.keys(), tiles.queries(), tiles.warps(), 2));
        // A second stage counts for more than long steps, but for less than a tall block.
        List<Tiles> choices = staged.flatMap(tiles -> tiles.queries() > Fragment.SIZE
                        ? Stream.of(tiles)
                        : Stream.of(tiles, new Tiles(tiles.queries(), tiles.keys(), tiles.warps(), 1)))
                .toList();
        Predicate<Tiles> fits =
                tiles -> new KeyGradients(job.variant(), tiles, Slice.NONE, Slice.NONE, atomic ? 1 : 0).sharedBytes()
                        <= job.device().sharedBytes();
        return choices.stream()
                .filter(fits)
                .limit(1)
                .flatMap(best -> Stream.concat(Stream.of(best), besides(best, atomic)))
                .distinct()
                .filter(fits)
                .toList();
    }

    /** Returns tiles for a sweep, in which no warp holds more keys than in these. Atomics share dQ among the same warps. */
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

    private static Tiles byQueries(Job job) {
        if (job.variant().hasLongCode()) {
            return new Tiles(64, 16, 4, 1);
        }
        if (job.size() > 128) {
            return new Tiles(64, job.hasCostlyScores() || job.variant().isSplit() ? 16 : 32, 4, 1);
        }
        if (job.variant().isSplit()) {
            return new Tiles(128, job.hasCostlyScores() ? 32 : 64, 8, 1);
        }
        if (job.hasCostlyScores()) {
            return new Tiles(64, job.size() > 64 ? 32 : 64, 4, 1);
        }
        if (job.fewQueries()) {
            return new Tiles(64, 64, 4, job.size() > 64 ? 1 : stages(job));
        }
        if (job.size() > 64) {
            return job.problem().isMasked() ? new Tiles(64, 64, 4, 1) : new Tiles(128, 32, 4, 1);
        }
        return new Tiles(128, 64, 4, stages(job));
    }

    /** Returns the best tiles of dK and dV with the keys first, as the rows that a block owns. */
    private static Tiles transposedByKeys(Job job, boolean atomic) {
        if (job.hasCostlyScores()) {
            return new Tiles(64, job.size() > 64 || job.variant().hasLongCode() ? 16 : 32, 4, 1);
        }
        if (job.size() > 128) {
            return new Tiles(64, job.variant().isSplit() ? 16 : 32, 4, 1);
        }
        if (job.variant().isSplit()) {
            return new Tiles(128, 32, 8, 1);
        }
        if (job.size() > 64) {
            return new Tiles(64, atomic || job.variant().type() == Element.F16 ? 32 : 64, 4, 1);
        }
        return new Tiles(128, 32, 4, 1);
    }

    /** Returns the best tiles, and then those that are no larger on either axis. */
    private static Stream<Tiles> smaller(Tiles best) {
        return Stream.concat(
                Stream.of(best),
                SMALLER.stream()
                        .filter(tiles -> tiles.queries() <= best.queries()
                                && tiles.keys() <= best.keys()
                                && tiles.warps() <= best.warps()));
    }

    private static <R extends KernelRecipe> R fitting(Job job, Stream<Tiles> choices, Function<Tiles, R> recipe) {
        return choices.map(recipe)
                .filter(candidate -> candidate.sharedBytes() <= job.device().sharedBytes())
                .findFirst()
                .orElseThrow();
    }

    private static List<Tiles> forwardChoices(Job job) {
        if (job.isInvariant()) {
            return invariantChoices(job);
        }
        return job.isWideLatent()
                ? Stream.concat(latentChoices(job), unsharedChoices(job).stream())
                        .toList()
                : unsharedChoices(job);
    }

    /**
     * Of the tiles, only the keys show in the bits, and they are those that suit decoding. Each number of keys is tried
     * down to its smallest tile, so the first that fits the card is the same for any batch.
     */
    private static List<Tiles> invariantChoices(Job job) {
        int sharers = Math.min(4, Math.ceilDiv(job.problem().valueSize(), MmaFamily.warpColumns(job)));
        int rows = fitsTwoStrips(job) ? Fragment.SIZE : 4 * Fragment.SIZE;
        return Stream.of(
                        withKeys(Math.max(decodeKeys(job), sharers * Fragment.SIZE), sharers, rows),
                        withKeys(decodeKeys(job), 1, rows),
                        withKeys(Fragment.SIZE, 1, rows))
                .flatMap(List::stream)
                .toList();
    }

    /** Returns tiles of at most so many rows, whose strips so many warps share, from the largest down. */
    private static List<Tiles> withKeys(int keys, int sharers, int rows) {
        List<Tiles> choices = new ArrayList<>();
        for (int strips = Math.min(rows / Fragment.SIZE, 8 / sharers); strips > 0; strips /= 2) {
            for (int stages = 2; stages > 0; stages--) {
                choices.add(new Tiles(strips * Fragment.SIZE, keys, strips * sharers, stages));
            }
        }
        return choices;
    }

    /** Returns the keys in the tile of a block of one warp. */
    private static int decodeKeys(Job job) {
        boolean small = job.variant().isQuantized() && job.size() <= 64;
        return (job.variant().isSplit() ? 16 : 32) * (small ? 2 : 1);
    }

    private static boolean fitsTwoStrips(Job job) {
        return job.problem().longestQuery() * job.packedHeads() <= 2 * Fragment.SIZE;
    }

    /** Warps share strips, so that each key is read once. Tiles are no taller than the rows of a sequence need. */
    private static Stream<Tiles> latentChoices(Job job) {
        long rows = job.problem().longestQuery() * job.packedHeads();
        return LATENT.stream().filter(tiles -> tiles.queries() < 2 * Math.max(rows, Fragment.SIZE));
    }

    private static List<Tiles> unsharedChoices(Job job) {
        if (job.fewQueries()) {
            return decodeChoices(job);
        }
        if (job.variant().isSplit() || job.size() > 256) {
            // Tall tiles share the work on each tile of k and v.
            int keys = job.hasCostlyScores() || (job.variant().isSplit() && job.size() > 128) ? 32 : 64;
            Tiles tall =
                    job.size() <= 64 && !job.hasCostlyScores() ? new Tiles(128, 32, 4, 1) : new Tiles(128, keys, 8, 1);
            return List.of(tall, new Tiles(64, keys, 4, 1));
        }
        boolean tight = job.variant().hasLongCode() || (job.size() > 128 && job.hasCostlyScores());
        Tiles small = new Tiles(64, tight ? 32 : 64, 4, 1);
        if (job.variant().isQuantized()) {
            return List.of(new Tiles(64, job.size() > 64 ? 32 : 64, 4, 2));
        }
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
        // Small blocks spare the work on rows that do not exist, and hide each other's waits.
        if (fitsTwoStrips(job) && !Job.isIndependent(problem)) {
            return smallDecodeChoices(job);
        }
        if (job.variant().isSplit()) {
            return List.of(new Tiles(64, job.size() > 128 ? 16 : 32, 4, stages(job)));
        }
        int stages = problem.storage().pagedKeys() ? 2 : stages(job) + 1;
        return List.of(
                new Tiles(64, job.size() > 128 || job.variant().hasLongCode() ? 32 : 64, 4, stages),
                new Tiles(64, 32, 4, 1));
    }

    /** The steps of a cache keep to the few kernels that it has loaded, so there no length counts. */
    private static List<Tiles> smallDecodeChoices(Job job) {
        Problem problem = job.problem();
        var oneWarp = new Tiles(Fragment.SIZE, decodeKeys(job), 1, 2);
        if (job.variant().format(Operand.Q).scaled() || job.variant().hasLongCode()) {
            return List.of(oneWarp);
        }
        boolean cache = problem.storage() == Storage.PACKED_PAGED;
        if ((cache ? 1 : problem.longestQuery()) * job.packedHeads() > Fragment.SIZE) {
            return List.of(new Tiles(2 * Fragment.SIZE, job.size() > 128 ? 32 : 64, 2, 2), oneWarp);
        }
        // Fewer, longer streams suit the memory better.
        boolean crowded =
                (long) problem.batch() * problem.keyHeads() > 4L * job.device().multiprocessors();
        boolean streams = !cache && job.size() <= (crowded ? 128 : 64) && problem.longestKey() >= 1024;
        return List.of(streams ? new Tiles(Fragment.SIZE, 64, 1, 2) : oneWarp);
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
