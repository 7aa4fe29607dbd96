package dev.attention4j.internal.check;

import dev.attention4j.DataType;
import dev.attention4j.Inputs;
import dev.attention4j.Layout;
import dev.attention4j.Options;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** A made-up problem. Equal recipes have equal values, which are signed and give peaked weights. */
public record Recipe(DataType type, Sizes sizes, Set<Trait> traits) {
    private static final int FEWEST_QUERIES = 11;
    private static final int FEWEST_KEYS = 21;

    /**
     * The sizes of a problem; with sequences of various lengths, those of the longest.
     *
     * @param pageSize counts only with {@link Trait#PAGED}
     */
    public record Sizes(
            int batch, int heads, int keyHeads, int queries, int keys, int headSize, int valueSize, int pageSize) {
        Sizes withValueSize(int size) {
            return new Sizes(batch, heads, keyHeads, queries, keys, headSize, size, pageSize);
        }
    }

    public Recipe {
        Set<Trait> ordered = EnumSet.noneOf(Trait.class);
        ordered.addAll(traits);
        traits = Collections.unmodifiableSet(ordered);
        sizes = traits.contains(Trait.LATENT) ? sizes.withValueSize(Math.min(sizes.valueSize, sizes.headSize)) : sizes;
    }

    /** Returns one sequence with one head. */
    public static Recipe of(DataType type, int queries, int keys, int headSize) {
        return new Recipe(type, new Sizes(1, 1, 1, queries, keys, headSize, headSize, 16), Set.of());
    }

    public Recipe heads(int batch, int heads, int keyHeads) {
        return sized(new Sizes(
                batch, heads, keyHeads, sizes.queries, sizes.keys, sizes.headSize, sizes.valueSize, sizes.pageSize));
    }

    public Recipe valueSize(int size) {
        return sized(sizes.withValueSize(size));
    }

    public Recipe pagesOf(int size) {
        return sized(new Sizes(
                        sizes.batch,
                        sizes.heads,
                        sizes.keyHeads,
                        sizes.queries,
                        sizes.keys,
                        sizes.headSize,
                        sizes.valueSize,
                        size))
                .with(Trait.PAGED);
    }

    public Recipe with(Trait... more) {
        Set<Trait> all = EnumSet.noneOf(Trait.class);
        all.addAll(traits);
        all.addAll(List.of(more));
        return new Recipe(type, sizes, all);
    }

    public Recipe forwardOnly() {
        return new Recipe(
                type,
                sizes,
                traits.stream().filter(trait -> trait != Trait.BACKWARD).collect(Collectors.toSet()));
    }

    boolean packsQueries() {
        return has(Trait.PACKED) || has(Trait.PACKED_QUERIES);
    }

    /** Returns the type of k and v. */
    public DataType keyType() {
        return has(Trait.INT8) ? DataType.INT8 : has(Trait.FP8) ? DataType.FLOAT8_E4M3 : type;
    }

    boolean isScaled() {
        return keyType() != type && !has(Trait.UNSCALED);
    }

    public boolean has(Trait trait) {
        return traits.contains(trait);
    }

    /** Returns about how many multiply-adds it takes, so that cases can be fitted to a slow simulator. */
    public long work() {
        // However small a head is, it costs a tile.
        long scores = (long) sizes.batch * sizes.heads * Math.max((long) sizes.queries * sizes.keys, 16 * 16);
        return scores * (sizes.headSize + sizes.valueSize) * (has(Trait.BACKWARD) ? 4 : 1);
    }

    /**
     * Returns this recipe with sequences short enough for so much {@link #work}, or else as short as they get while they
     * keep their awkward lengths. All else stays.
     */
    public Recipe shortenedTo(long work) {
        Recipe shorter = sized(new Sizes(
                sizes.batch,
                sizes.heads,
                sizes.keyHeads,
                shorten(sizes.queries, FEWEST_QUERIES),
                shorten(sizes.keys, FEWEST_KEYS),
                sizes.headSize,
                sizes.valueSize,
                sizes.pageSize));
        return work() <= work || shorter.equals(this) ? this : shorter.shortenedTo(work);
    }

    public Inputs inputs() {
        return new RandomInputs(this).make();
    }

    public Options options() {
        Options options = Options.defaults();
        var functions = new RandomFunctions(this);
        for (Trait trait : traits) {
            options = switch (trait) {
                case CAUSAL -> options.withCausal(true);
                case TOP_LEFT -> options.withQueryOffset(0);
                case NEGATIVE_OFFSET -> options.withQueryOffset(-7);
                case WINDOW, EVICTED ->
                    sizes.keys > 80 ? options.withWindow(70, 9) : options.withWindow(sizes.keys / 3, 2);
                case NEGATIVE_SCALE -> options.withScale(-0.7 / Math.sqrt(Math.max(1, sizes.headSize)));
                case ZERO_SCALE -> options.withScale(0);
                case SOFTCAP -> options.withSoftcap(3);
                case DROPOUT -> options.withDropout(0.25, 0xA77E_0123_4567_89ABL);
                case BSHD -> options.withLayout(Layout.BSHD);
                case BATCH_INVARIANT -> options.withBatchInvariant(true);
                case RELATIVE_TABLE -> functions.relativeTable(options);
                case BUCKETS -> functions.buckets(options);
                case DECAY -> functions.decay(options);
                case BRANCHES -> functions.branches(options);
                case GATHERED -> functions.gathered(options);
                case DOCUMENTS -> functions.documents(options);
                case NEIGHBOURHOOD -> functions.neighbourhood(options);
                default -> options;
            };
        }
        return options;
    }

    /** Returns a name such as {@code f16-2x4:2-113x203-d64-causal}: batch, heads, lengths, head size and traits. */
    public String name() {
        return type + "-" + sizes.batch + "x" + sizes.heads
                + (sizes.keyHeads == sizes.heads ? "" : ":" + sizes.keyHeads)
                + "-" + sizes.queries + "x" + sizes.keys
                + "-d" + sizes.headSize + (sizes.valueSize == sizes.headSize ? "" : ":" + sizes.valueSize)
                + traits.stream()
                        .map(trait -> "-" + trait + (trait == Trait.PAGED ? sizes.pageSize : ""))
                        .collect(Collectors.joining());
    }

    @Override
    public String toString() {
        return name();
    }

    private static int shorten(int length, int least) {
        return length <= least ? length : Math.max(least, (length * 4 / 5) | 1);
    }

    private Recipe sized(Sizes other) {
        return new Recipe(type, other, traits);
    }
}
