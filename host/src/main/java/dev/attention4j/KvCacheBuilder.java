package dev.attention4j;

import static dev.attention4j.internal.base.Checks.require;
import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.internal.cache.CacheLayers;
import dev.attention4j.internal.cache.CacheShape;
import dev.attention4j.internal.cache.Ledger;
import dev.attention4j.internal.cache.Scales;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;

/** Describes a {@link KvCache}. Only {@link #contiguous} or {@link #paged} is required. For one thread. */
public final class KvCacheBuilder {
    private static final int DEFAULT_STEP_SEQUENCES = 64;
    private static final int DEFAULT_STEP_TOKENS = 2048;
    private static final int MOST_DRAFT_NODES = 4096;
    private static final long MOST_TABLE_ENTRIES = 1 << 28;

    private final DataType type;
    private final int heads;
    private final int keyHeads;
    private final int headSize;
    private final Map<Slot, Tensor> perHead = new EnumMap<>(Slot.class);
    private final Map<Slot, Tensor> fixedScales = new EnumMap<>(Slot.class);
    private DataType queryType;
    private boolean latent;
    private int valueSize;
    private int layers = 1;
    private int pages;
    private int pageSize;
    private long longest;
    private int draftNodes;
    private int stepSequences;
    private int stepTokens;
    private OptionalInt rollback = OptionalInt.empty();
    private Options options = Options.causal();

    KvCacheBuilder(DataType type, int heads, int keyHeads, int headSize) {
        require(
                type.isFloat() || Elements.isQuantized(type),
                () -> "a cache must hold f32, f16, bf16, fp8 or int8, not " + type);
        this.type = type;
        this.heads = positive("heads", heads);
        this.keyHeads = positive("key heads", keyHeads);
        this.headSize = positive("head size", headSize);
        require(heads % keyHeads == 0, () -> "the " + keyHeads + " key heads must divide the " + heads + " heads");
        queryType = type.isFloat() ? type : DataType.BFLOAT16;
        valueSize = headSize;
    }

    /** Gives each of some sequences its own stretch of memory: a page that holds all its tokens. */
    public KvCacheBuilder contiguous(int sequences, int tokensEach) {
        return paged(positive("sequences", sequences), positive("tokens", tokensEach), tokensEach);
    }

    /** Lets sequences take pages from one pool as they grow, each up to {@code longest} tokens. */
    public KvCacheBuilder paged(int pages, int pageSize, long longest) {
        require(longest > 0, () -> "the longest sequence must be positive, but is " + longest);
        this.pages = positive("pages", pages);
        this.pageSize = positive("page size", pageSize);
        this.longest = Math.min(longest, (long) pages * pageSize);
        return this;
    }

    /** Sets the most sequences and queries in one {@code attend}; by default 64 and 2,048, or what the cache holds. */
    public KvCacheBuilder largestStep(int sequences, int queries) {
        stepSequences = positive("sequences", sequences);
        stepTokens = positive("queries", queries);
        return this;
    }

    /** Gives the cache this many layers, each with all the pages, and with the same options, slopes and sinks. */
    public KvCacheBuilder layers(int count) {
        layers = positive("layers", count);
        return this;
    }

    /**
     * Frees the pages that lie behind the options' window once every layer has attended, so that a sequence can run for
     * ever. The {@code longest} of {@link #paged} then limits only the tokens that it holds at once.
     *
     * @param rollback how many of its last tokens a sequence can always be {@linkplain KvCache.Sequence#truncate cut} by
     */
    public KvCacheBuilder freeBehindWindow(int rollback) {
        require(rollback >= 0, () -> "the tokens to keep for rolling back cannot be " + rollback);
        this.rollback = OptionalInt.of(rollback);
        return this;
    }

    /**
     * Lets sequences have {@linkplain KvCache.Sequence#draft draft trees} of up to so many nodes. Their mask is a function in the
     * kernels, which every step of this cache then evaluates.
     */
    public KvCacheBuilder draftTrees(int nodes) {
        require(nodes <= MOST_DRAFT_NODES, () -> "a draft tree may have " + MOST_DRAFT_NODES + " nodes, not " + nodes);
        draftNodes = positive("nodes", nodes);
        return this;
    }

    /** Sets the size of a value; the default is the head size. */
    public KvCacheBuilder valueSize(int size) {
        valueSize = positive("value size", size);
        return this;
    }

    /** Makes the values the first {@code size} elements of each key, as in latent attention (MLA). Only keys are appended. */
    public KvCacheBuilder latent(int size) {
        latent = true;
        return valueSize(size);
    }

    /**
     * Fixes the scales of an 8-bit cache, such as a model's calibration gives. Each is f32, and broadcasts to {@code
     * [layers, keyHeads]}. An element beyond the range saturates. By default each head of each token gets the scale that
     * fits its largest element.
     */
    public KvCacheBuilder scales(Tensor kScale, Tensor vScale) {
        require(Elements.isQuantized(type), () -> "scales are for an fp8 or int8 cache, but this one holds " + type);
        fixedScales.putAll(Map.of(Slot.K_SCALE, kScale, Slot.V_SCALE, vScale));
        return this;
    }

    /**
     * Sets the type of queries and results: f32, or the cache's own, which is the default. An 8-bit cache takes any float
     * type, and bf16 by default.
     */
    public KvCacheBuilder queryType(DataType other) {
        require(other.isFloat(), () -> "queries must be f32, f16 or bf16, not " + other);
        require(
                other == type || other == DataType.FLOAT32 || Elements.isQuantized(type),
                () -> "queries must be f32 or have the cache's type, " + type + ", but are " + other);
        queryType = other;
        return this;
    }

    /**
     * Sets what attention means and where it runs; the default is {@link Options#causal}. A score or mask function sees as {@code
     * b} the index of a span in its step. Each step reads its tables anew, but a reservation on a card reads them once.
     */
    public KvCacheBuilder options(Options other) {
        options = Objects.requireNonNull(other, "options");
        return this;
    }

    /** See {@link Inputs#withAlibiSlopes}. */
    public KvCacheBuilder alibiSlopes(Tensor slopes) {
        perHead.put(Slot.ALIBI_SLOPES, Objects.requireNonNull(slopes, "slopes"));
        return this;
    }

    /** See {@link Inputs#withSinks}. */
    public KvCacheBuilder sinks(Tensor sinks) {
        perHead.put(Slot.SINKS, Objects.requireNonNull(sinks, "sinks"));
        return this;
    }

    /** Allocates all the pages on the device. */
    public KvCache build() {
        return build(Planner.INSTALLED);
    }

    KvCache build(Planner planner) {
        requireState(pages > 0, "give the cache its size with contiguous or paged");
        int sequences = stepSequences > 0 ? stepSequences : Math.min(pages, DEFAULT_STEP_SEQUENCES);
        long tokens = stepTokens > 0 ? stepTokens : Math.min((long) pages * pageSize, DEFAULT_STEP_TOKENS);
        long allPages = (long) pages * layers;
        require(
                allPages <= Integer.MAX_VALUE,
                () -> "all layers must have fewer than 2^31 pages, but have " + allPages);
        require(
                !latent || valueSize <= headSize,
                () -> "latent values must fit in a key of " + headSize + ", but have " + valueSize);
        require(
                draftNodes == 0 || (options.isCausal() && options.queryOffset().isEmpty() && options.dropout() == 0),
                () -> "draftTrees needs causal options with no query offset and no dropout");
        var shape = new CacheShape(
                Tensor.placeholder(queryType, 1, heads, tokens, headSize),
                Tensor.placeholder(type, allPages, keyHeads, pageSize, headSize),
                Tensor.placeholder(type, allPages, keyHeads, pageSize, valueSize),
                latent,
                checkedScales(),
                layers,
                sequences,
                longest,
                draftNodes,
                sliding());
        long entries = shape.tableWidth() * sequences;
        long most = Math.min(MOST_TABLE_ENTRIES, Runtime.getRuntime().maxMemory() / (2 * Integer.BYTES));
        require(
                entries <= most,
                () -> "a step's page table must have at most 2^28 entries, and fit half the heap, but has " + sequences
                        + " × " + shape.tableWidth() + ", which need " + entries * Integer.BYTES
                        + " bytes; use larger pages or fewer sequences in a step");
        Optional<WorkQueue> stream = Dispatch.queueOf(options);
        return new KvCache(planner, new CacheLayers(planner, shape, options, stream, perHead), stream);
    }

    private Map<Slot, Scales> checkedScales() {
        if (!Elements.isQuantized(type)) {
            return Map.of();
        }
        if (fixedScales.isEmpty()) {
            return Map.of(Slot.K_SCALE, new Scales.PerToken(), Slot.V_SCALE, new Scales.PerToken());
        }
        var ofKeys = Scales.Fixed.of(Slot.K_SCALE, fixedScales.get(Slot.K_SCALE), layers, keyHeads);
        var ofValues = Scales.Fixed.of(Slot.V_SCALE, fixedScales.get(Slot.V_SCALE), layers, keyHeads);
        require(
                !latent || ofKeys.isSameAs(ofValues),
                () -> "latent values are a part of the keys, and so must have their scales");
        return Map.of(Slot.K_SCALE, ofKeys, Slot.V_SCALE, ofValues);
    }

    private Optional<Ledger.Sliding> sliding() {
        if (rollback.isEmpty()) {
            return Optional.empty();
        }
        long left = options.windowLeft();
        require(left >= 0, () -> "freeBehindWindow needs options whose window has a left side");
        require(
                options.queryOffset().isEmpty() && options.dropout() == 0,
                () ->
                        "freeBehindWindow cannot be combined with a query offset or dropout, which count from the first token");
        require(
                !options.isBatchInvariant(),
                () -> "freeBehindWindow cannot be batch-invariant, since the tiles would move as pages are freed");
        long beside = rollback.getAsInt() + 1L + pageSize;
        require(
                left <= longest - beside,
                () -> "to free its pages a sequence must hold the window of " + left + " and " + beside
                        + " more tokens, for rolling back, a page and the next one, but may hold " + longest);
        return Optional.of(new Ledger.Sliding(left, rollback.getAsInt()));
    }

    private static int positive(String name, int value) {
        require(value > 0, () -> "the " + name + " must be positive, not " + value);
        return value;
    }
}
