package dev.attention4j.internal.tornado;

import dev.attention4j.Gradient;
import dev.attention4j.Tiling;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Storage;
import dev.attention4j.kernels.tornado.SplitForward;
import dev.attention4j.kernels.tornado.TableBackward;
import dev.attention4j.kernels.tornado.TileSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Which tilings a device can run, and which of them a problem gets. */
record TornadoTilings(Problem problem, TornadoCard card) {
    /** Sequences with at most this many queries are better served by splitting their keys. */
    static final int FEW_QUERIES = 8;

    private static final int ROW_THREADS = 64;
    private static final int ROW_KEYS = 32;
    private static final int MOST_SPLITS = 1024;
    /** A tiled kernel takes up to 255 registers a thread, and a compute unit has 65,536. */
    private static final int MOST_THREADS = 256;
    /** Drivers keep a little local memory for themselves. */
    private static final int RESERVED_BYTES = 64;
    /** The work groups of the split kernel for each compute unit of a GPU: about twice as many as it holds at once. */
    private static final int SPLIT_GROUPS = 8;
    /** The tiles that make a split worth merging. */
    private static final int SPLIT_TILES = 4;
    /** The multiply-adds that a GPU's compute unit starts in a cycle, and the instructions that stage one element. */
    private static final int GPU_LANES = 128;

    private static final int SHORT_KEYS = 256;
    private static final int STAGING_COST = 10;
    private static final int SCORE_COST = 25;

    /** Returns every reason why the requested tiling cannot run. */
    List<String> refusals() {
        Tiling tiling = choose();
        List<String> reasons = new ArrayList<>(faults(tiling));
        if (reasons.isEmpty() && !problem.gradients().isEmpty()) {
            Tiling backward = forBackward(tiling);
            faults(backward).forEach(fault -> reasons.add("in backward, " + fault));
            if (KernelForm.of(backward) != KernelForm.TILED || backward.stages() > 1) {
                reasons.add("backward has tiles of 16 or more queries and 1 stage, but " + backward.blockM() + " and "
                        + backward.stages() + " were asked for; leave them to the planner");
            }
        }
        if (problem.gradients().contains(Gradient.TABLES) && !fitsTables(forTables())) {
            reasons.add("the gradient of tables needs " + tableBytes(forTables())
                    + " bytes of local memory, but a work group on " + card.id() + " has "
                    + card.limits().localBytes() + "; use the cpu engine");
        }
        if (tiling.stages() > 1) {
            reasons.add("its kernels have 1 stage, but " + tiling.stages()
                    + " were asked for; leave stages to the planner");
        }
        if (tiling.splits() > 1 && KernelForm.of(tiling) != KernelForm.SPLIT && !isCache()) {
            reasons.add("only block-m 4 and 8 split the keys, but block-m is " + tiling.blockM() + "; ask for 1 split");
        }
        if (tiling.splits() > MOST_SPLITS) {
            reasons.add("keys have at most " + MOST_SPLITS + " splits, but " + tiling.splits()
                    + " were asked for; ask for fewer");
        }
        return reasons;
    }

    /**
     * Completes the requested tiling: with the first choice that fits the device, or else with one that says why not. For
     * batch-invariant bits the choice depends on no length, and so prompts too take the split kernel.
     */
    Tiling choose() {
        Tiling requested = problem.settings().requested();
        boolean splitsKeys =
                isInvariant() || (!isCache() && (requested.splits() > 1 || problem.longestQuery() <= FEW_QUERIES));
        Stream<Tiling> preferred = Stream.of(
                        splitsKeys ? splitShapes() : Stream.<Tiling>empty(),
                        isInvariant() ? Stream.<Tiling>empty() : tiledShapes(),
                        Stream.of(shape(1, ROW_KEYS)))
                .flatMap(Function.identity());
        List<Tiling> choices =
                preferred.map(shape -> complete(requested.orElse(shape))).toList();
        Tiling chosen = choices.stream().filter(this::fits).findFirst().orElse(choices.getFirst());
        return chosen.orElse(Tiling.AUTO.withSplits(defaultSplits(chosen)));
    }

    /** Returns the tiles of backward: those requested, or else forward's if it has any. */
    Tiling forBackward(Tiling forward) {
        Tiling own = KernelForm.of(forward) == KernelForm.TILED
                ? forward
                : firstFitting(tiledShapes()).orElse(complete(shape(16, 8)));
        Tiling requested = problem.settings().backward();
        return (requested.equals(Tiling.AUTO) ? own : complete(requested.orElse(shape(own.blockM(), own.blockN()))))
                .withSplits(1);
    }

    /** Returns the tiles of the tables' gradient. That kernel holds two, and its cost for a pair grows with its threads. */
    Tiling forTables() {
        int times = card.hasManyRegisters() ? 1 : 2;
        List<Tiling> choices = Stream.of(shape(64, 64), shape(32, 64), shape(32, 32), shape(16, 16), shape(16, 8))
                .map(shape ->
                        complete(shape.withThreads(times * TileSpec.leastThreads(shape.blockM(), shape.blockN()))))
                .toList();
        return choices.stream().filter(this::fitsTables).findFirst().orElse(choices.getLast());
    }

    /** Returns the split kernel's tiles for the sequences with few queries in a cache whose other tiles are these. */
    Optional<Tiling> forDecoding(Tiling forward) {
        boolean splits = KernelForm.of(forward) == KernelForm.SPLIT;
        if (isInvariant()) {
            return Optional.of(forward).filter(_ -> isCache() && splits);
        }
        return isCache() && !splits ? firstFitting(splitShapes()) : Optional.empty();
    }

    Stream<Tiling> tiledCandidates() {
        return Stream.of(16, 32, 64, 128, 256)
                .flatMap(rows -> Stream.of(32, 64, 128, 256).map(columns -> shape(rows, columns)))
                .flatMap(shape -> Stream.of(1, 2)
                        .map(times -> shape.withThreads(times * TileSpec.leastThreads(shape.blockM(), shape.blockN()))))
                .map(shape -> complete(shape).withSplits(1));
    }

    List<Tiling> candidates() {
        Stream<Tiling> split = Stream.of(4, 8)
                .flatMap(rows -> Stream.of(64, 128, 256).map(columns -> complete(shape(rows, columns))))
                .flatMap(tiling -> IntStream.of(defaultSplits(tiling))
                        .flatMap(splits -> IntStream.of(Math.max(1, splits / 2), splits, 2 * splits)
                                .distinct())
                        .mapToObj(tiling::withSplits));
        return (problem.longestQuery() <= FEW_QUERIES ? split : tiledCandidates()).toList();
    }

    /** Counts the instructions of all tiles, with those on the ragged edges in full, over the device's rate. */
    Estimate estimate(Tiling tiling) {
        KernelForm form = KernelForm.of(tiling);
        int rows = tiling.blockM();
        int columns = tiling.blockN();
        int slices = switch (form) {
            case ROWS -> 1;
            case SPLIT -> SplitForward.columnGroups(tile(tiling), problem.valueSize());
            case TILED -> tile(tiling).slices(problem.valueSize());
        };
        double products = problem.headSize()
                + (form == KernelForm.ROWS
                        ? problem.valueSize()
                        : (double) columns * tile(tiling).slices(problem.valueSize()) / slices);
        double staged = (double) rows * problem.headSize() + columns * products;
        // A step of a block has a vector load for each four operands, and those are the scarcer instructions.
        int blockRows = form == KernelForm.TILED ? tile(tiling).blockRows() : 1;
        double loads = 1 + (blockRows + 8.0) / (blockRows * 8);
        double idle =
                Math.max(1, tiling.threads() * blockRows * (form == KernelForm.TILED ? 8.0 : 0) / (rows * columns));
        double perTile = rows * (columns * (products * loads * idle + SCORE_COST)) + staged * STAGING_COST;
        long tileRows = form == KernelForm.SPLIT
                ? Math.ceilDiv(problem.longestQuery() * problem.group(), rows)
                : Math.ceilDiv(problem.longestQuery(), rows);
        double groups = (double) problem.batch()
                * (form == KernelForm.SPLIT ? problem.keyHeads() : problem.heads())
                * tileRows
                * slices;
        long middle = problem.longestQuery() / 2;
        Range seen = problem.band().keysSeenBy(problem.sequence(0), new Range(middle, middle + 1));
        double tiles = Math.ceilDiv(seen.length() + (problem.band().limitsRight() ? rows : 0), columns);
        double busy = Math.min(
                groups * tiling.splits() * tiling.threads() / 2,
                (double) card.limits().units() * GPU_LANES);
        double seconds = groups
                * tiles
                * perTile
                / (Math.max(1, busy) * Math.max(1, card.limits().megahertz()) * 1e6);
        return new Estimate(
                form == KernelForm.TILED ? tile(tiling).blockRows() + "x8" : rows + "x1", localBytes(tiling), seconds);
    }

    /** Returns the splits that fill the device, given the work groups that each split has. */
    int splitsFor(long groups, int columns) {
        long wanted = (long) card.limits().units() * (card.isGpu() ? SPLIT_GROUPS : 2) / Math.max(1, groups);
        if (isInvariant()) {
            return wanted > 1 && invariantSplits(problem.longestKey()) <= MOST_SPLITS
                    ? (int) invariantSplits(problem.longestKey())
                    : 1;
        }
        return Math.clamp(Math.min(wanted, Math.ceilDiv(problem.longestKey(), SPLIT_TILES * columns)), 1, MOST_SPLITS);
    }

    /** Returns the most splits of fixed size that one tile of queries meets among so many keys. */
    long invariantSplits(long keys) {
        long seen =
                Math.min(problem.band().left(), keys) + Math.min(problem.band().right(), keys) + FEW_QUERIES;
        return Math.max(
                1, Math.ceilDiv(Math.min(keys, seen + SplitForward.INVARIANT_KEYS), SplitForward.INVARIANT_KEYS));
    }

    boolean isInvariant() {
        return problem.settings().batchInvariant();
    }

    boolean isCache() {
        return problem.storage() == Storage.PACKED_PAGED;
    }

    static TileSpec tile(Tiling tiling) {
        return new TileSpec(tiling.blockM(), tiling.blockN(), tiling.threads());
    }

    private int defaultSplits(Tiling tiling) {
        if (isCache()) {
            return splitsFor(
                    problem.keyHeads(), forDecoding(tiling).orElse(tiling).blockN());
        }
        long tiles = Math.ceilDiv(problem.longestQuery() * problem.group(), tiling.blockM());
        return KernelForm.of(tiling) == KernelForm.SPLIT
                ? splitsFor(problem.batch() * tiles * problem.keyHeads(), tiling.blockN())
                : 1;
    }

    /** The keys of a tile are as many as the columns of the values, so that one work group has them all. */
    private int widest() {
        return Math.clamp(Integer.highestOneBit(Math.max(1, 2 * problem.valueSize() - 1)), 64, 256);
    }

    private Stream<Tiling> tiledShapes() {
        int widest = widest();
        int tallest = Math.min(128 * 64 / widest, problem.longestQuery() <= 64 || isShortAndCausal() ? 64 : 128);
        return Stream.of(
                        shape(tallest, widest),
                        shape(64, 128),
                        shape(64, 64),
                        shape(32, 64),
                        shape(32, 32),
                        shape(16, 16))
                .filter(shape -> shape.blockN() <= widest);
    }

    private Stream<Tiling> splitShapes() {
        long sharing = problem.group() * (isCache() || isInvariant() ? 1 : problem.longestQuery());
        boolean wouldSpill = !card.hasManyRegisters() && problem.valueSize() > widest();
        int rows = sharing <= 4 || wouldSpill ? 4 : 8;
        return Stream.of(256, 128, 64, 32)
                .filter(columns -> columns <= widest())
                .map(columns -> shape(rows, columns));
    }

    private Optional<Tiling> firstFitting(Stream<Tiling> shapes) {
        return shapes.map(this::complete).filter(this::fits).findFirst();
    }

    private Tiling complete(Tiling blocks) {
        int threads = switch (KernelForm.of(blocks)) {
            case ROWS -> Math.min(ROW_THREADS, card.limits().threads());
            case SPLIT -> blocks.blockN();
            case TILED -> {
                int least = TileSpec.leastThreads(blocks.blockM(), blocks.blockN());
                yield suitsLargeBlocks(blocks) || 2 * least > mostThreads() ? least : 2 * least;
            }
        };
        return blocks.orElse(Tiling.AUTO.withThreads(threads).withStages(1));
    }

    /** A problem that leaves compute units idle is better off with more threads, whose kernels also compile twice as fast. */
    private boolean suitsLargeBlocks(Tiling blocks) {
        long tiles = problem.sequences().stream()
                .mapToLong(sequence -> Math.ceilDiv(sequence.queryLength(), blocks.blockM()))
                .sum();
        boolean fillsDevice =
                !isShortAndCausal() && tiles * problem.heads() >= card.limits().units();
        return card.hasManyRegisters() && (fillsDevice || isInvariant());
    }

    /** Such a problem wastes much of a tall tile on the diagonal. */
    private boolean isShortAndCausal() {
        return problem.band().limitsRight() && problem.longestKey() <= SHORT_KEYS;
    }

    private int mostThreads() {
        return Math.min(MOST_THREADS, card.limits().threads());
    }

    private boolean fits(Tiling tiling) {
        return faults(tiling).isEmpty();
    }

    private boolean fitsTables(Tiling tiling) {
        return fits(tiling) && tableBytes(tiling) <= card.limits().localBytes();
    }

    private static long tableBytes(Tiling tiling) {
        return (long) TableBackward.localFloats(tile(tiling)) * Float.BYTES + RESERVED_BYTES;
    }

    private List<String> faults(Tiling tiling) {
        KernelForm form = KernelForm.of(tiling);
        int rows = tiling.blockM();
        int columns = tiling.blockN();
        List<String> reasons = new ArrayList<>();
        if (rows == 2 || !isPowerOfTwo(rows, 1, 256)) {
            reasons.add("block-m must be 1, or a power of two from 4 to 256, but is " + rows + "; try 64");
        }
        int fewest = form == KernelForm.SPLIT ? 32 : 8;
        if (!isPowerOfTwo(columns, fewest, 512)) {
            reasons.add("block-n must be a power of two from " + fewest + " to 512, but is " + columns + "; try 64");
        }
        if (!reasons.isEmpty()) {
            return reasons;
        }
        int least =
                form == KernelForm.ROWS ? 1 : form == KernelForm.SPLIT ? columns : TileSpec.leastThreads(rows, columns);
        int most = form == KernelForm.ROWS ? MOST_THREADS : form == KernelForm.SPLIT ? columns : rows * columns;
        int allowed = mostThreads();
        if (!isPowerOfTwo(tiling.threads(), least, most)) {
            reasons.add("a tile of " + rows + "x" + columns + " takes a power of two from " + least + " to " + most
                    + " threads, but " + tiling.threads() + " were asked for; leave threads to the planner");
        } else if (tiling.threads() > allowed) {
            reasons.add("a work group on " + card.id() + " has at most " + allowed + " threads, but this tiling takes "
                    + tiling.threads() + "; use smaller blocks");
        } else if (localBytes(tiling) > Math.max(0, card.limits().localBytes() - RESERVED_BYTES)) {
            reasons.add("a work group on " + card.id() + " has " + card.limits().localBytes()
                    + " bytes of local memory, but a tile of " + rows + "x" + columns + " needs "
                    + (localBytes(tiling) + RESERVED_BYTES) + "; use smaller blocks");
        }
        return reasons;
    }

    private long localBytes(Tiling tiling) {
        long floats = switch (KernelForm.of(tiling)) {
            case ROWS -> 0;
            case SPLIT -> SplitForward.localFloats(tile(tiling), problem.headSize());
            case TILED -> tile(tiling).localFloats();
        };
        return floats * Float.BYTES;
    }

    private static Tiling shape(int rows, int columns) {
        return Tiling.AUTO.withBlocks(rows, columns);
    }

    private static boolean isPowerOfTwo(int value, int least, int most) {
        return Integer.bitCount(value) == 1 && value >= least && value <= most;
    }
}
