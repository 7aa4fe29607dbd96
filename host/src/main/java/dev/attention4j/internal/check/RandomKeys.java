package dev.attention4j.internal.check;

import dev.attention4j.DataType;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.problem.Band;
import dev.attention4j.internal.problem.Sequences;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** Makes the keys and values of a {@link Recipe}, with their scales and the tables that say where they are. */
final class RandomKeys {
    /** Those after the last of some packed sequences. */
    static final int UNUSED_TOKENS = 3;

    private final Recipe recipe;
    private final Recipe.Sizes sizes;
    private final Dice dice;
    private final int[] queryLengths;
    private final int[] keyLengths;
    private final Presenter presenter;

    RandomKeys(Recipe recipe, Dice dice, int[] queryLengths, int[] keyLengths) {
        this.recipe = recipe;
        this.dice = dice;
        this.queryLengths = queryLengths;
        this.keyLengths = keyLengths;
        sizes = recipe.sizes();
        presenter = new Presenter(recipe);
    }

    /** Returns the first element of the queries and of the dominant key, whose product makes a score of 12. */
    float dominantElement() {
        return (float) Math.sqrt(12 * Math.sqrt(sizes.headSize()));
    }

    Inputs with(Tensor q) {
        if (recipe.has(Trait.PACKED)) {
            return stored(q, this::packed).withOffsets(offsets(queryLengths), offsets(keyLengths));
        }
        Inputs inputs = recipe.has(Trait.PAGED) ? inPages(q) : stored(q, this::dense);
        if (recipe.has(Trait.PAGED) || recipe.has(Trait.KV_LENGTHS) || recipe.packsQueries()) {
            inputs = inputs.withKvLengths(presenter.batched(Tensor.of(keyLengths)));
        }
        return recipe.packsQueries() ? inputs.withOffsets(offsets(queryLengths)) : inputs;
    }

    private Inputs inPages(Tensor q) {
        int width = Math.ceilDiv(sizes.keys(), sizes.pageSize()) + 1;
        List<Integer> pages = new ArrayList<>(
                IntStream.range(0, sizes.batch() * width).boxed().toList());
        Collections.shuffle(pages, dice.random());
        if (recipe.has(Trait.EVICTED)) {
            // A kernel that takes an entry of −1 for page 0 must find NaN there.
            Collections.swap(pages, pages.indexOf(0), width - 1);
        }
        int[] table = new int[pages.size()];
        Arrays.setAll(table, n -> {
            boolean past = n % width * sizes.pageSize() >= keyLengths[n / width];
            return past || (n % width < evictedPages(n / width) && n % 3 != 1) ? -1 : pages.get(n);
        });
        return stored(q, slot -> paged(slot, pages, width))
                .withPageTable(presenter.batched(Tensor.of(table, sizes.batch(), width)));
    }

    /** Returns the pages at the start of a sequence that are to hold NaN, since none of its queries sees them. */
    private long evictedPages(int batch) {
        if (!recipe.has(Trait.EVICTED)) {
            return 0;
        }
        Options options = recipe.options();
        return Band.of(options).firstKey(Sequences.of(options, 0, queryLengths[batch], 0, keyLengths[batch]), 0)
                / sizes.pageSize();
    }

    /** Gives f32 rows of K and V, {@code [batch or pages, heads, length, size]}, their type and their layout. */
    private Inputs stored(Tensor q, Function<Slot, Tensor> rows) {
        boolean latent = recipe.has(Trait.LATENT);
        Tensor k = rows.apply(Slot.K);
        Tensor v = latent ? k : rows.apply(Slot.V);
        Tensor kScales = scales(k);
        Tensor vScales = scales(v);
        Inputs inputs = latent
                ? Inputs.latent(q, present(k, kScales), sizes.valueSize())
                : Inputs.of(q, present(k, kScales), present(v, vScales));
        return recipe.isScaled() ? inputs.withScales(presenter.perKey(kScales), presenter.perKey(vScales)) : inputs;
    }

    /** Returns scales that differ by up to four times, and fill much of the type's range. A row of NaN gets NaN. */
    private Tensor scales(Tensor rows) {
        if (!recipe.isScaled()) {
            return Tensor.of(new float[] {1}, 1, 1, 1, 1);
        }
        double least = recipe.keyType() == DataType.INT8 ? 0.03 : 0.01;
        IntToDoubleFunction any = _ -> least * Math.pow(4, dice.random().nextDouble());
        if (!recipe.has(Trait.TOKEN_SCALES)) {
            return Dice.tensor(DataType.FLOAT32, any, 1, recipe.has(Trait.HEAD_SCALES) ? rows.size(1) : 1, 1, 1);
        }
        Tensor column = rows.slice(3, 0, 1);
        float[] firsts = column.toFloatArray();
        return Dice.tensor(
                DataType.FLOAT32, n -> Float.isNaN(firsts[n]) ? Double.NaN : any.applyAsDouble(n), column.shape());
    }

    private Tensor present(Tensor rows, Tensor scales) {
        float[] values = rows.toFloatArray();
        float[] divisors = scales.broadcastTo(rows.shape()).toFloatArray();
        return presenter.keys(Dice.tensor(recipe.keyType(), n -> values[n] / divisors[n], rows.shape()));
    }

    private Tensor dense(Slot slot) {
        Tensor keys = random(slot, recipe.has(Trait.SHARED_KEYS) ? 1 : sizes.batch(), sizes.keys());
        for (int b = 0; b < keys.size(0); b++) {
            int batch = b;
            mark(slot, keyLengths[b], key -> keys.select(0, batch).select(1, key));
            poisonFrom(keys, b, keyLengths[b]);
        }
        return keys;
    }

    private Tensor packed(Slot slot) {
        Tensor keys = random(slot, 1, IntStream.of(keyLengths).sum() + UNUSED_TOKENS);
        int used = 0;
        for (int length : keyLengths) {
            int start = used;
            mark(slot, length, key -> keys.select(0, 0).select(1, start + key));
            used += length;
        }
        poisonFrom(keys, 0, used);
        return keys;
    }

    private Tensor paged(Slot slot, List<Integer> pages, int width) {
        int pageSize = sizes.pageSize();
        Tensor keys = random(slot, pages.size(), pageSize);
        for (int b = 0; b < sizes.batch(); b++) {
            List<Integer> own = pages.subList(b * width, (b + 1) * width);
            mark(
                    slot,
                    keyLengths[b],
                    key -> keys.select(0, own.get(key / pageSize)).select(1, key % pageSize));
            long evicted = evictedPages(b);
            for (int n = 0; n < width; n++) {
                poisonFrom(
                        keys,
                        own.get(n),
                        n < evicted ? 0 : Math.clamp(keyLengths[b] - (long) n * pageSize, 0, pageSize));
            }
        }
        return keys;
    }

    private Tensor random(Slot slot, int batch, int rows) {
        int size = slot == Slot.K ? sizes.headSize() : sizes.valueSize();
        Tensor keys = dice.gaussian(DataType.FLOAT32, Spread.of(recipe, slot), batch, sizes.keyHeads(), rows, size);
        if (slot == Slot.K && recipe.has(Trait.DOMINANT_KEY) && keys.elements() > 0) {
            Copier.fill(keys.select(3, 0), 0);
        }
        return keys;
    }

    /** Gives a sequence its special keys, through a function that returns a key as {@code [heads, size]}. */
    private void mark(Slot slot, int length, IntFunction<Tensor> key) {
        if (slot == Slot.K && recipe.has(Trait.DOMINANT_KEY) && length > 0) {
            Copier.fill(key.apply(0).select(1, 0), dominantElement());
        }
        // A hidden key's value must be finite, and a latent key is its own value.
        if (slot == Slot.K && recipe.has(Trait.NAN_BEHIND_BIAS) && !recipe.has(Trait.LATENT) && length > 1) {
            Copier.fill(key.apply(1), Float.NaN);
        }
    }

    private static void poisonFrom(Tensor keys, int batch, long row) {
        Copier.fill(keys.slice(0, batch, batch + 1).slice(2, row, keys.size(2)), Float.NaN);
    }

    private static Tensor offsets(int[] lengths) {
        int[] offsets = new int[lengths.length + 1];
        System.arraycopy(lengths, 0, offsets, 1, lengths.length);
        Arrays.parallelPrefix(offsets, Integer::sum);
        return Tensor.of(offsets);
    }
}
