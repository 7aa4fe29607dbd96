package dev.attention4j;

import dev.attention4j.internal.function.ReadScore;
import dev.attention4j.internal.function.ReadVisible;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.function.Consumer;

/**
 * What attention means and where it runs. Immutable: each {@code with} method returns a changed copy, or throws {@link
 * IllegalArgumentException} for a value that has no meaning.
 *
 * <p>Query {@code i} stands at position {@code p = i + offset} among the keys.
 */
public final class Options {
    /** A side of the window that hides nothing. */
    public static final long NO_LIMIT = -1;

    private static final long LARGEST_OFFSET = 1L << 60;
    private static final Options DEFAULTS = new Options(new Values());

    private final Values values;

    private Options(Values values) {
        this.values = values;
    }

    /** Returns plain attention in layout {@link Layout#BHSD} on {@link Engine#AUTO}. */
    public static Options defaults() {
        return DEFAULTS;
    }

    /** Returns the defaults, made causal. */
    public static Options causal() {
        return DEFAULTS.withCausal(true);
    }

    /** Hides the keys after each query's position. */
    public Options withCausal(boolean causal) {
        return change(v -> v.causal = causal);
    }

    /** Hides the keys before {@code p - left} and after {@code p + right}. Either side may be {@link #NO_LIMIT}. */
    public Options withWindow(long left, long right) {
        require(
                left >= NO_LIMIT && right >= NO_LIMIT,
                "each side of the window must be -1 or more",
                left + "," + right);
        return change(v -> {
            v.windowLeft = left;
            v.windowRight = right;
        });
    }

    /**
     * Sets the position of the first query. The default is each sequence's keys less its queries, so that the last query
     * sees the last key, as a KV cache needs. PyTorch's {@code is_causal} is offset 0.
     */
    public Options withQueryOffset(long offset) {
        require(-LARGEST_OFFSET <= offset && offset <= LARGEST_OFFSET, "the query offset must be within ±2^60", offset);
        return change(v -> v.queryOffset = OptionalLong.of(offset));
    }

    /** Sets the factor of each dot product: any finite float. The default is one over the root of the head size. */
    public Options withScale(double scale) {
        require(Float.isFinite((float) scale), "the scale must be a finite float32", scale);
        return change(v -> v.scale = OptionalDouble.of(scale));
    }

    /** Replaces each scaled score {@code s} by {@code cap * tanh(s / cap)}. A cap of 0 turns that off. */
    public Options withSoftcap(double cap) {
        require(
                cap == 0 || ((float) cap > 0 && Float.isFinite((float) cap)),
                "the softcap must be a positive, finite float32, or 0 for none",
                cap);
        return change(v -> v.softcap = cap == 0 ? OptionalDouble.empty() : OptionalDouble.of(cap));
    }

    /**
     * Applies a function to each score, after the softcap, the bias and ALiBi. It is compiled into the kernels, and its
     * derivative is derived.
     *
     * <p>It may have arithmetic on ints, floats and doubles, local variables, branches, calls of your own static methods, of captured
     * functions, and of {@link Math}'s {@code abs}, {@code min}, {@code max}, {@code clamp}, {@code floorDiv}, {@code floorMod}, {@code exp},
     * {@code log}, {@code tanh} and {@code sqrt}. It may read numbers, and tables: rectangular arrays of primitives, and
     * tensors through {@link Tensor#get}. Each call reads those anew, and new values compile nothing. An index outside its
     * table gives NaN, unless the key is hidden anyway.
     *
     * @throws IllegalArgumentException naming what cannot be compiled, such as a loop, and its line
     */
    public Options withScore(ScoreFunction function) {
        ScoreFunction read = ReadScore.of(function);
        return change(v -> v.score = Optional.of(read));
    }

    /** The same, and names a float array or tensor that the function reads, whose gradient is then {@link Gradient#TABLES}. */
    public Options withScore(ScoreFunction function, Object trained) {
        return withScore(function, List.of(trained));
    }

    /** The same for any number of tables. */
    public Options withScore(ScoreFunction function, List<?> trained) {
        return withScore(ReadScore.of(function).training(trained));
    }

    /**
     * Hides the keys for which a function is false. It may contain what {@link #withScore} allows. Tiles that it hides are
     * skipped, if its tables and the lengths lie on the host.
     */
    public Options withVisible(VisibleFunction function) {
        VisibleFunction read = ReadVisible.of(function);
        return change(v -> v.visible = Optional.of(read));
    }

    /**
     * Drops each weight with the given probability, and divides the others by one minus it. Which ones are dropped
     * depends only on the seed and on the batch, head, query and key.
     */
    public Options withDropout(double probability, long seed) {
        require(probability >= 0 && probability < 1, "dropout must be at least 0 and less than 1", probability);
        return change(v -> {
            v.dropout = probability;
            v.seed = seed;
        });
    }

    public Options withLayout(Layout layout) {
        return change(v -> v.layout = Objects.requireNonNull(layout, "layout"));
    }

    public Options withEngine(Engine engine) {
        return change(v -> v.engine = Objects.requireNonNull(engine, "engine"));
    }

    /** Runs on the device with this {@linkplain Device#id id}, and so on its engine. */
    public Options withDevice(String id) {
        return change(v -> v.device = Optional.of(id));
    }

    /** Enqueues on this stream, and so runs on its card. By default, calls on device tensors take the card's stream 0. */
    public Options withStream(DeviceStream stream) {
        return change(v -> v.stream = Optional.of(stream));
    }

    /**
     * Promises the most queries and keys that a sequence has, for lengths and offsets that lie on a card, where a longer
     * one is cut short. The work is planned for these; by default, for all that the tensors could hold.
     */
    public Options withLongestSequence(long queries, long keys) {
        require(queries >= 0 && keys >= 0, "the longest lengths must be 0 or more", queries + "," + keys);
        return change(v -> {
            v.longestQueries = OptionalLong.of(queries);
            v.longestKeys = OptionalLong.of(keys);
        });
    }

    /** Fixes some or all of the planner's choices. */
    public Options withTiling(Tiling tiling) {
        return change(v -> v.tiling = Objects.requireNonNull(tiling, "tiling"));
    }

    /**
     * Fixes some or all of backward's tiles, apart from forward's. It has no splits. On {@link Engine#TENSOR_CORE} they are
     * those of the kernel that makes dk and dv; on the other engines, what is left open follows forward's.
     */
    public Options withBackwardTiling(Tiling tiling) {
        require(
                tiling.splits() <= 1,
                "backward does not split the keys, so its splits must be 0 or 1",
                tiling.splits());
        return change(v -> v.backwardTiling = tiling);
    }

    /** With false, lets backward sum in an order that varies from run to run, where that is faster. */
    public Options withRepeatable(boolean repeatable) {
        return change(v -> v.repeatable = repeatable);
    }

    /**
     * With true, a token's result in forward has the same bits whether it comes in a prompt, a chunk or alone, whatever its
     * neighbours in the batch and the page size. It costs some speed, and tuned tilings are not used.
     */
    public Options withBatchInvariant(boolean invariant) {
        return change(v -> v.batchInvariant = invariant);
    }

    /** Caps the device memory that a call takes; a larger problem runs in chunks. The default is all that is free. */
    public Options withMemoryLimit(long bytes) {
        require(bytes > 0, "the memory limit must be positive", bytes);
        return change(v -> v.memoryLimit = OptionalLong.of(bytes));
    }

    public boolean isCausal() {
        return values.causal;
    }

    public long windowLeft() {
        return values.windowLeft;
    }

    public long windowRight() {
        return values.windowRight;
    }

    public OptionalLong queryOffset() {
        return values.queryOffset;
    }

    public OptionalDouble scale() {
        return values.scale;
    }

    public OptionalDouble softcap() {
        return values.softcap;
    }

    public Optional<ScoreFunction> score() {
        return values.score;
    }

    public Optional<VisibleFunction> visible() {
        return values.visible;
    }

    public double dropout() {
        return values.dropout;
    }

    public long seed() {
        return values.seed;
    }

    public Layout layout() {
        return values.layout;
    }

    public Engine engine() {
        return values.engine;
    }

    public Optional<String> device() {
        return values.device;
    }

    public Optional<DeviceStream> stream() {
        return values.stream;
    }

    public OptionalLong longestQueries() {
        return values.longestQueries;
    }

    public OptionalLong longestKeys() {
        return values.longestKeys;
    }

    public Tiling tiling() {
        return values.tiling;
    }

    public Tiling backwardTiling() {
        return values.backwardTiling;
    }

    public boolean isRepeatable() {
        return values.repeatable;
    }

    public boolean isBatchInvariant() {
        return values.batchInvariant;
    }

    public OptionalLong memoryLimit() {
        return values.memoryLimit;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Options that
                && values.all().equals(that.values.all())
                && score().equals(that.score())
                && visible().equals(that.visible());
    }

    @Override
    public int hashCode() {
        return values.all().hashCode();
    }

    @Override
    public String toString() {
        return "Options" + values.all();
    }

    private Options change(Consumer<Values> edit) {
        Values copy = values.clone();
        edit.accept(copy);
        return new Options(copy);
    }

    private static void require(boolean holds, String rule, Object actual) {
        if (!holds) {
            throw new IllegalArgumentException(rule + ", but is " + actual);
        }
    }

    /** Written only before the Options that owns it is constructed. */
    private static final class Values implements Cloneable {
        boolean causal;
        long windowLeft = NO_LIMIT;
        long windowRight = NO_LIMIT;
        OptionalLong queryOffset = OptionalLong.empty();
        OptionalDouble scale = OptionalDouble.empty();
        OptionalDouble softcap = OptionalDouble.empty();
        Optional<ScoreFunction> score = Optional.empty();
        Optional<VisibleFunction> visible = Optional.empty();
        double dropout;
        long seed;
        Layout layout = Layout.BHSD;
        Engine engine = Engine.AUTO;
        Optional<String> device = Optional.empty();
        Optional<DeviceStream> stream = Optional.empty();
        OptionalLong longestQueries = OptionalLong.empty();
        OptionalLong longestKeys = OptionalLong.empty();
        Tiling tiling = Tiling.AUTO;
        Tiling backwardTiling = Tiling.AUTO;
        boolean repeatable = true;
        boolean batchInvariant;
        OptionalLong memoryLimit = OptionalLong.empty();

        List<String> all() {
            return List.of(
                    "causal=" + causal,
                    "window=" + windowLeft + "," + windowRight,
                    "queryOffset=" + (queryOffset.isPresent() ? queryOffset.getAsLong() : "default"),
                    "scale=" + (scale.isPresent() ? scale.getAsDouble() : "default"),
                    "softcap=" + (softcap.isPresent() ? softcap.getAsDouble() : "none"),
                    "score=" + (score.isPresent() ? "given" : "none"),
                    "visible=" + (visible.isPresent() ? "given" : "none"),
                    "dropout=" + dropout,
                    "seed=" + seed,
                    "layout=" + layout,
                    "engine=" + engine,
                    "device=" + device.orElse("any"),
                    "stream=" + stream.map(DeviceStream::toString).orElse("default"),
                    "longest="
                            + (longestKeys.isPresent()
                                    ? longestQueries.getAsLong() + "," + longestKeys.getAsLong()
                                    : "default"),
                    tiling.toString(),
                    "backward=" + backwardTiling,
                    "repeatable=" + repeatable,
                    "batchInvariant=" + batchInvariant,
                    "memoryLimit=" + (memoryLimit.isPresent() ? memoryLimit.getAsLong() : "none"));
        }

        @Override
        public Values clone() {
            try {
                return (Values) super.clone();
            } catch (CloneNotSupportedException impossible) {
                throw new AssertionError(impossible);
            }
        }
    }
}
