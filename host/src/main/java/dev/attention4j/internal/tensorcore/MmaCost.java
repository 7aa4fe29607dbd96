package dev.attention4j.internal.tensorcore;

import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.kernels.attention.KeySegments;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.mma.Forward;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.Comparator;
import java.util.function.ToDoubleFunction;

/** A rough model of the time of the {@code mma.sync} forward kernel, in the cycles of one multiprocessor. Its constants are fitted to an H100. */
record MmaCost(Job job, Forward recipe) {
    /** A split of fewer keys would cost more to merge than it gains, if its tile is full of queries. */
    private static final int SHORTEST_SPLIT = 256;

    /** Decode waits for memory tile after tile, so it gains by far shorter ones, up to as many as the merge reads at once. */
    private static final int SHORTEST_DECODING_SPLIT = 32;

    private static final int SPLITS_MERGED_AT_ONCE = 64;

    /** So many bytes on their way to each multiprocessor draw all that memory gives, and more blocks only disturb. */
    private static final int BYTES_IN_FLIGHT = 64 << 10;

    /** With this share of the blocks that saturate the card, one more split would cost more than it gains. */
    private static final double NEARLY = 0.72;

    private static final double CYCLES_PER_SECOND = 1.7e9;
    private static final double LAUNCH_SECONDS = 3e-6;
    private static final double BYTES_PER_CYCLE = 13;
    private static final int REGISTER_FILE = 65_536;
    private static final int SAMPLES = 16;

    /** Where the lengths differ, the blocks fill the card this many times, so that the last of them end together. */
    private static final int UNEVEN_WAVES = 6;

    /** From this ratio of the mean length to the longest on, lengths count as even. */
    private static final double EVEN = 0.8;

    /** Returns the most splits that decode takes for so many keys. */
    static long mostSplits(long keys) {
        return Math.max(
                keys / SHORTEST_SPLIT, Math.min(Math.ceilDiv(keys, SHORTEST_DECODING_SPLIT), SPLITS_MERGED_AT_ONCE));
    }

    int bestSplits() {
        int filling = fillingSplits();
        if (!job.isInvariant() || filling == 1) {
            return filling;
        }
        // With fewer splits than segments, the first would have all the rest.
        long segments = Math.ceilDiv(job.keysSeen(recipe.tiles().queries()), KeySegments.KEYS)
                + (job.problem().band().limitsLeft() ? 1 : 0);
        return Math.clamp(
                Scratch.mostPartialRows(job.problem()) / Math.max(1, Scratch.rows(job)),
                1,
                Math.clamp(segments, 1, Limits.MOST_SPLITS));
    }

    /** Returns as many splits as fill the card. Short sequences beside a long one count for what they have. */
    private int fillingSplits() {
        int multiprocessors = job.device().multiprocessors();
        double longest = Math.max(1, job.problem().longestKey());
        double blocks = Math.max(1, blocks(sequence -> sequence.keyLength() / longest));
        double places = multiprocessors * residentBlocks();
        double most = Math.clamp(worthwhileSplits(), 1, Limits.MOST_SPLITS);
        if ((job.fewQueries() || job.isWideLatent()) && blocks < EVEN * blocks(_ -> 1)) {
            return (int) Math.clamp(UNEVEN_WAVES * places / blocks, 1, most);
        }
        double exact = multiprocessors * saturatingBlocks() / blocks;
        double enough = Math.max(Math.floor(exact), Math.ceil(NEARLY * exact));
        return (int) Math.clamp(Math.min(enough, places / blocks), 1, most);
    }

    /** A few tiles take less time than the launch of the merge. */
    private long worthwhileSplits() {
        long keys = job.keysSeen(recipe.tiles().queries());
        if (!job.fewQueries() || job.isWideLatent()) {
            return keys / SHORTEST_SPLIT;
        }
        long tiles = Math.ceilDiv(keys, recipe.tiles().keys());
        return tiles <= (job.device().chainsKernels() ? 3 : 8) ? 1 : Math.min(tiles, mostSplits(keys));
    }

    /** Returns the blocks on a multiprocessor past which more gain nothing. Waits for page numbers take twice as many. */
    private int saturatingBlocks() {
        if (!job.fewQueries()
                || job.isWideLatent()
                || job.variant().format(Operand.Q).scaled()) {
            return residentBlocks();
        }
        Tiles tiles = recipe.tiles();
        int bytes = tiles.stages() * job.variant().tileBytes(tiles.keys(), Operand.K, Operand.V);
        int blocks = Math.max(tiles.warps() == 1 ? 2 : 1, Math.round((float) BYTES_IN_FLIGHT / bytes));
        return job.problem().storage().pagedKeys() ? 2 * blocks : blocks;
    }

    double seconds(int splits) {
        Tiles tiles = recipe.tiles();
        int slices = MmaFamily.slices(job, tiles).size();
        int columns = slices * Accumulator.padded(job.problem().headSize())
                + Accumulator.padded(job.problem().valueSize());
        double rounds = Math.ceil(blocks(_ -> 1) * splits / job.device().multiprocessors());
        double warps = Math.clamp(rounds, 1, residentBlocks()) * tiles.warps();
        // Each warp loads each fragment of k and v, which so costs less the more rows a warp has.
        double perScore =
                columns * (job.variant().isSplit() ? 2.5 : 1) * (0.00049 + 0.0075 * tiles.warps() / tiles.queries())
                        + 0.024;
        double splitting = job.variant().isSplit() ? 0.08 * tiles.keys() * columns : 0;
        double perTile = (tiles.queries() * (tiles.keys() * perScore + 0.55) + splitting) * (1 + 2 / warps);
        int fetched = columns - (job.problem().isLatent() ? job.problem().valueSize() : 0);
        double fetch = job.fewQueries()
                ? (double) job.variant().keyType().bytes() * tiles.keys() * fetched / BYTES_PER_CYCLE
                : 0;
        double perBlock = meanTiles() / splits * Math.max(perTile, fetch) + 0.15 * tiles.queries() * columns + 500;
        return rounds * perBlock / CYCLES_PER_SECOND + (splits > 1 ? 2 : 1) * LAUNCH_SECONDS;
    }

    private int residentBlocks() {
        int registers = job.variant().format(Operand.Q).scaled() ? 256 : Math.min(256, recipe.accumulators() + 72);
        int byRegisters = REGISTER_FILE / (registers * recipe.tiles().warps() * Ptx.WARP);
        // The driver keeps 1 KB of shared memory for each block.
        int bySharedMemory = (job.device().sharedBytes() + 1024) / (recipe.sharedBytes() + 1024);
        return Math.max(1, Math.min(byRegisters, bySharedMemory));
    }

    /** Returns the tiles of queries that are not empty, each with the weight of its sequence. */
    private double blocks(ToDoubleFunction<Sequence> weight) {
        int packed = recipe.variant().packedHeads();
        int rows = recipe.tiles().queries();
        double tiles = job.problem().sequences().stream()
                .mapToDouble(s -> (double) Math.ceilDiv(s.queryLength() * packed, rows) * weight.applyAsDouble(s))
                .sum();
        return tiles * job.problem().heads() / packed;
    }

    /** Returns the tiles of keys that a tile of queries visits, judged by a few of the largest sequence's. */
    private double meanTiles() {
        Problem problem = job.problem();
        Sequence sequence = problem.sequences().stream()
                .max(Comparator.comparingLong(s -> s.queryLength() * s.keyLength()))
                .orElseThrow();
        int queries = Math.max(1, recipe.tiles().queries() / recipe.variant().packedHeads());
        long rows = Math.ceilDiv(sequence.queryLength(), queries);
        int size = recipe.tiles().keys();
        double sum = 0;
        for (int sample = 0; sample < SAMPLES; sample++) {
            long first = (2 * sample + 1) * rows / (2 * SAMPLES) * queries;
            Range keys = problem.band()
                    .keysSeenBy(sequence, new Range(first, first + queries).within(sequence.queryLength()));
            sum += (double) (Math.ceilDiv(keys.to(), size) - keys.from() / size);
        }
        return sum / SAMPLES;
    }
}
