package dev.attention4j.internal.tensorcore;

import dev.attention4j.DataType;
import dev.attention4j.Gradient;
import dev.attention4j.Tiling;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.mask.MaskRule;
import dev.attention4j.internal.problem.Band;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.problem.Storage;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.PtxTarget;
import dev.attention4j.kernels.tile.Slice;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A problem on a card, with all that its kernels are specialised on.
 *
 * @param fewQueries whether forward is to take the tiles of decode
 * @param fewKeys whether the sequences are so short that starting and ending a tile is much of its time
 */
record Job(Problem problem, CudaDevice device, Variant variant, boolean fewQueries, boolean fewKeys) {
    /** The most rows, queries times heads of a group, that count as few. */
    static final int FEW_ROWS = 64;

    private static final int FEW_KEYS = 1024;

    /** The range of scales whose product with log₂e and with any score is safe in the exponential. */
    private static final double SMALLEST_FOLDED_SCALE = 0x1p-40;

    private static final double LARGEST_FOLDED_SCALE = 0x1p20;

    /** Returns the job of a problem that will lie in a session's own buffers. */
    static Job of(Problem problem, CudaDevice device) {
        return of(problem, device, problem.settings().requested());
    }

    /** The same for a tiling that is already chosen, perhaps by the tuning file. */
    static Job of(Problem problem, CudaDevice device, Tiling tiling) {
        Alignment alignment = Alignment.ofBuffers(problem).tilingBiasOnlyIf(hasRoomForBias(problem, tiling));
        Variant variant = variant(problem, device, alignment, BiasScreening.pays(problem, device));
        return new Job(problem, device, variant, hasFewQueries(problem), problem.longestKey() < FEW_KEYS);
    }

    /** Returns the job of a problem within this one's capacity. It keeps this one's kind of kernels, unless it is a cache's. */
    Job within(Problem smaller, Alignment alignment) {
        boolean few = smaller.storage() == Storage.PACKED_PAGED ? hasFewQueries(smaller) : fewQueries;
        Alignment kept = alignment.tilingBiasOnlyIf(variant.has(Feature.TILED_BIAS));
        return new Job(
                smaller, device, variant(smaller, device, kept, variant.has(Feature.SCREENED_BIAS)), few, fewKeys);
    }

    private static Variant variant(Problem problem, CudaDevice device, Alignment alignment, boolean screens) {
        Map<Operand, Element> extras = new EnumMap<>(Operand.class);
        for (Slot slot : EnumSet.of(Slot.BIAS, Slot.ALIBI_SLOPES, Slot.SINKS, Slot.K_SCALE, Slot.V_SCALE)) {
            if (problem.has(slot)) {
                extras.put(operand(slot), element(problem.tensor(slot).type()));
            }
        }
        return new Variant(
                baseline(problem, device),
                element(problem.type()),
                element(problem.keyType()),
                problem.headSize(),
                problem.valueSize(),
                alignment.rowBytes(),
                1,
                problem.storage().pagedKeys() ? (int) problem.pageSize() : 0,
                features(problem, device, alignment, screens),
                extras,
                problem.scoring().map(scoring -> LoweredProgram.of(scoring.program())));
    }

    static boolean hasFewQueries(Problem problem) {
        return isIndependent(problem)
                || problem.longestQuery() == 1
                || problem.longestQuery() * problem.group() <= FEW_ROWS;
    }

    /** Returns whether the tiles must not depend on the lengths in a packed batch, as its fixed splits promise. */
    static boolean isIndependent(Problem problem) {
        return problem.storage().packedQueries()
                && problem.settings().requested().splits() > 0
                && !problem.settings().batchInvariant();
    }

    static Operand operand(Slot slot) {
        return slot == Slot.MASK ? Operand.SOURCE : Operand.valueOf(slot.name());
    }

    Tiling requested() {
        return problem.settings().requested();
    }

    /** Returns this job as if the caller had asked for another tiling. */
    Job requesting(Tiling tiling) {
        return new Job(problem.withRequested(tiling), device, variant, fewQueries, fewKeys);
    }

    /** Returns the job of some of the sequences; the others have no length. */
    Job withSequences(List<Sequence> sequences, boolean few) {
        return new Job(problem.withSequences(sequences), device, variant, few, fewKeys);
    }

    /** Returns whether the values are latent, and too wide for one warp. */
    boolean isWideLatent() {
        return problem.isLatent() && problem.valueSize() > Slice.WIDEST;
    }

    /** Returns the variant of the kernel that writes dQ, or its first slice. */
    Variant queryGradientVariant(Set<Gradient> wanted, Summation summation) {
        Variant inParts = variant.inParts(summation.parts(Operand.DQ));
        return wanted.contains(Gradient.TABLES) ? inParts.with(Feature.TABLE_GRADIENT) : inParts;
    }

    boolean isInvariant() {
        return variant.has(Feature.BATCH_INVARIANT);
    }

    /** Returns whether it has 16-bit tensors with neither pages nor packing, and no option but the band. */
    boolean isPlain() {
        Storage storage = problem.storage();
        return !(variant.format(Operand.Q).scaled()
                || hasCostlyScores()
                || variant.hasSummary()
                || isInvariant()
                || storage.packedQueries()
                || storage.pagedKeys());
    }

    /**
     * Returns the heads that share a tile of the {@code mma.sync} forward. In a cache, any step may have sequences that
     * decode. The heads of a {@link SmallForward} fill each other's ragged tiles.
     */
    int packedHeads() {
        boolean maskForEachHead = problem.has(Slot.MASK)
                ? problem.tensor(Slot.MASK).size(1) > 1
                : problem.rule()
                        .filter(rule -> rule.dependsOn(MaskRule.Axis.HEAD))
                        .isPresent();
        boolean decodes = fewQueries || problem.storage() == Storage.PACKED_PAGED || isWideLatent();
        boolean small = device.architecture() == 90 && fewKeys && isPlain() && size() <= 256;
        boolean countable = problem.queryCapacity() * problem.group() < SequenceInfo.LENGTH_LIMIT;
        return (decodes || small) && countable && !maskForEachHead ? problem.group() : 1;
    }

    /** Returns the larger of the two head sizes. */
    int size() {
        return Math.max(problem.headSize(), problem.valueSize());
    }

    /** Returns whether a score costs more than its product and its exponential. */
    boolean hasCostlyScores() {
        return variant.hasCostlyScores();
    }

    /** Returns the most keys that a tile of this many queries sees. */
    long keysSeen(int queries) {
        Band band = problem.band();
        long longest = problem.longestKey();
        return Math.min(longest, Math.min(band.left(), longest) + Math.min(band.right(), longest) + queries);
    }

    /** Returns the sequences that grids cover. Those of a mixed step leave out what has no queries at either end. */
    Range covered() {
        int from = 0;
        int to = problem.batch();
        if (variant.has(Feature.MIXED_STEPS) && !problem.has(Slot.Q_OFFSETS)) {
            while (to > 1 && problem.sequence(to - 1).queryLength() == 0) {
                to--;
            }
            while (from < to - 1 && problem.sequence(from).queryLength() == 0) {
                from++;
            }
        }
        return new Range(from, to);
    }

    /** Returns a grid with this many tiles for each of this many heads in every sequence. */
    Grid grid(int heads, long tiles) {
        long bytesOfKeyHead =
                variant.keyType().bytes() * problem.longestKey() * (problem.headSize() + problem.valueSize());
        // Each half of a large L2 cache may hold its own copy of a line, and q and out pass through it too.
        long keyHeadsInCache = Math.max(1, device.cacheBytes() / 4 / Math.max(1, bytesOfKeyHead));
        // With many heads on a latent one, even a single query has several tiles, which should read it together.
        long section =
                isWideLatent() ? 1 : fewQueries ? Integer.MAX_VALUE : keyHeadsInCache * heads / problem.keyHeads();
        return new Grid(covered().length(), heads, tiles, section);
    }

    /** Returns a grid with a block for every so many queries of each head. */
    Grid byQueries(int queries) {
        return grid(problem.heads(), Math.ceilDiv(problem.longestQuery(), queries));
    }

    /**
     * Returns a grid of packed sequences that numbers them end to end, if most numbers of an even one
     * would have no work, and else that.
     *
     * @param end the rows of all sequences, of which a tile has so many
     */
    Grid tightened(Grid even, long end, int rows) {
        long tiles = end / rows + covered().to();
        boolean gains = problem.storage().packedQueries() && 3 * tiles < 2 * even.batch() * even.tiles();
        return gains && even.batch() > 1 ? new Grid(1, even.heads(), tiles, even.section()) : even;
    }

    /** Returns the token after the last sequence's queries. */
    long queryEnd() {
        Sequence last = problem.sequence((int) covered().to() - 1);
        return last.queryStart() + last.queryLength();
    }

    /** Returns the grid of a forward that packs heads and splits the keys. */
    Grid splitGrid(Tiling tiling) {
        Grid tiles = forwardGrid(tiling.blockM(), packedHeads());
        return new Grid(tiles.batch(), tiles.heads(), tiles.tiles() * tiling.splits(), tiles.section());
    }

    /** Returns a grid of forward, in whose tiles so many heads take turns. */
    Grid forwardGrid(int rows, int packed) {
        Grid even = grid(problem.heads() / packed, Math.ceilDiv(problem.longestQuery() * packed, rows));
        return variant.has(Feature.MIXED_STEPS) ? tightened(even, queryEnd() * packed, rows) : even;
    }

    /** Returns a grid with a block for every so many keys of each key head. */
    Grid byKeys(int keys) {
        return grid(problem.keyHeads(), Math.ceilDiv(problem.longestKey(), keys));
    }

    /** Returns the floats in one atomic addition to dQ. */
    int atomicVector() {
        return device.architecture() >= 90 && device.driverVersion() >= 12010 ? 4 : 1;
    }

    /** Only fp8 gains by a newer target than sm_80, for which the driver must be newer too. */
    private static PtxTarget baseline(Problem problem, CudaDevice device) {
        if (problem.keyType() == DataType.FLOAT8_E4M3
                && device.architecture() >= 89
                && device.driverVersion() >= 12010) {
            return PtxTarget.SM_89;
        }
        return device.architecture() < 80 ? PtxTarget.SM_75 : PtxTarget.SM_80;
    }

    private static Set<Feature> features(Problem problem, CudaDevice device, Alignment alignment, boolean screens) {
        boolean screened = screens && BiasScreening.applies(problem);
        Set<Feature> features = EnumSet.allOf(Feature.class);
        features.removeIf(feature -> !switch (feature) {
            case MASK -> problem.isMasked();
            case MASK_REGIONS -> problem.rule().isPresent();
            case DROPOUT -> problem.dropout().isOn();
            case ODD_SCALE -> problem.scale() < SMALLEST_FOLDED_SCALE || problem.scale() > LARGEST_FOLDED_SCALE;
            case PAIRED_BIAS -> alignment.pairedBias();
            case SAVING -> !problem.gradients().isEmpty() && !problem.has(Slot.TOTAL_LSE);
            case TOTAL -> problem.has(Slot.TOTAL_LSE);
            case EVICTED_PAGES ->
                problem.storage().pagedKeys() && problem.band().limitsLeft();
            case LATENT -> problem.isLatent();
            case BATCH_INVARIANT -> problem.settings().batchInvariant();
            case MIXED_STEPS -> StepShare.isPossible(problem);
            case CHAINED -> device.chainsKernels();
            // A score program may read the bias again after its tile is gone.
            case TILED_BIAS ->
                alignment.tiledBias() && !screened && problem.scoring().isEmpty();
            case PARTS, TABLE_GRADIENT -> false;
            case SCREENED_BIAS -> screened;
        });
        return features;
    }

    /** Wider heads or steps leave no shared memory for tiles of the bias. */
    private static boolean hasRoomForBias(Problem problem, Tiling tiling) {
        return Math.max(problem.headSize(), problem.valueSize()) <= (tiling.blockN() > 64 ? 64 : 128);
    }

    static Element element(DataType type) {
        return switch (type) {
            case FLOAT16 -> Element.F16;
            case BFLOAT16 -> Element.BF16;
            case FLOAT32 -> Element.FLOAT;
            case FLOAT8_E4M3 -> Element.E4M3;
            case INT8 -> Element.INT8;
            case BOOL, INT32, INT64 -> throw new IllegalArgumentException("no kernel multiplies " + type);
        };
    }
}
