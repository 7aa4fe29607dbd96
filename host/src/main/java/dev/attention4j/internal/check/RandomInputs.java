package dev.attention4j.internal.check;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Mask;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Outputs;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** Makes the tensors of a {@link Recipe}. */
final class RandomInputs {
    private static final int UNUSED_TOKENS = 3;
    private static final int SPARE_SCORES = 67;

    private final Recipe recipe;
    private final Recipe.Sizes sizes;
    private final Random random;
    private final DataType queryType;
    private final int[] queryLengths;
    private final int[] keyLengths;
    private final Presenter presenter;
    private final boolean sharesKeys;

    /** The rows and columns of a mask or bias. */
    private final int scoreRows;

    private final int scoreColumns;

    RandomInputs(Recipe recipe) {
        this.recipe = recipe;
        sizes = recipe.sizes();
        random = new Random(recipe.forwardOnly().name().hashCode());
        queryType = recipe.has(Trait.F32_QUERY) ? DataType.FLOAT32 : recipe.type();
        boolean ragged = recipe.packsQueries() || recipe.has(Trait.KV_LENGTHS) || recipe.has(Trait.PAGED);
        queryLengths = lengths(sizes.queries(), recipe.packsQueries(), 1);
        keyLengths = lengths(sizes.keys(), ragged, 2);
        presenter = new Presenter(recipe);
        boolean dense = !recipe.has(Trait.PACKED) && !recipe.has(Trait.PAGED);
        sharesKeys = dense && recipe.has(Trait.SHARED_KEYS);
        int spare = (!dense || recipe.packsQueries()) && recipe.has(Trait.WIDE_SCORES) ? SPARE_SCORES : 0;
        scoreRows = sizes.queries() + (recipe.packsQueries() ? spare : 0);
        scoreColumns = sizes.keys() + spare;
    }

    Inputs make() {
        Tensor q = queryRows(queryType, sizes.headSize(), Spread.of(recipe, Slot.Q));
        if (recipe.has(Trait.DOMINANT_KEY) && q.elements() > 0) {
            Copier.fill(q.select(3, 0), dominantElement());
        }
        if (recipe.has(Trait.NAN_QUERY) && q.elements() > 0) {
            q.set(Float.NaN, 0, 0, 0, 0);
        }
        Inputs inputs = withMask(withBias(withPerHead(withKeys(presenter.queries(q)))));
        return recipe.has(Trait.BACKWARD) ? withUpstream(inputs) : inputs;
    }

    /** Returns the first element of the queries and of the dominant key, whose product makes a score of 12. */
    private float dominantElement() {
        return (float) Math.sqrt(12 * Math.sqrt(sizes.headSize()));
    }

    /** The first sequence is the longest, and one of a batch of four or more is empty. */
    private int[] lengths(int longest, boolean ragged, int empty) {
        return IntStream.range(0, sizes.batch())
                .map(b ->
                        !ragged || b == 0 ? longest : b == empty && sizes.batch() > 3 ? 0 : random.nextInt(longest + 1))
                .toArray();
    }

    private Tensor queryRows(DataType type, int size, Spread spread) {
        return recipe.packsQueries()
                ? gaussian(
                        type,
                        spread,
                        1,
                        sizes.heads(),
                        IntStream.of(queryLengths).sum() + UNUSED_TOKENS,
                        size)
                : gaussian(type, spread, sizes.batch(), sizes.heads(), sizes.queries(), size);
    }

    private Inputs withKeys(Tensor q) {
        if (recipe.has(Trait.PACKED)) {
            return Inputs.of(q, packedKeys(Slot.K), packedKeys(Slot.V))
                    .withOffsets(offsets(queryLengths), offsets(keyLengths));
        }
        Inputs inputs = withUnpackedKeys(q);
        return recipe.packsQueries() ? inputs.withOffsets(offsets(queryLengths)) : inputs;
    }

    private Inputs withUnpackedKeys(Tensor q) {
        Tensor lengths = presenter.batched(Tensor.of(keyLengths));
        if (recipe.has(Trait.PAGED)) {
            int width = Math.ceilDiv(sizes.keys(), sizes.pageSize()) + 1;
            List<Integer> pages = new ArrayList<>(
                    IntStream.range(0, sizes.batch() * width).boxed().toList());
            Collections.shuffle(pages, random);
            int[] table = IntStream.range(0, pages.size())
                    .map(n -> n % width * sizes.pageSize() < keyLengths[n / width] ? pages.get(n) : -1)
                    .toArray();
            return Inputs.of(q, pagedKeys(Slot.K, pages, width), pagedKeys(Slot.V, pages, width))
                    .withKvLengths(lengths)
                    .withPageTable(presenter.batched(Tensor.of(table, sizes.batch(), width)));
        }
        Inputs inputs = Inputs.of(q, denseKeys(Slot.K), denseKeys(Slot.V));
        return recipe.has(Trait.KV_LENGTHS) || recipe.packsQueries() ? inputs.withKvLengths(lengths) : inputs;
    }

    private Tensor denseKeys(Slot slot) {
        Tensor keys = keyRows(slot, sharesKeys ? 1 : sizes.batch(), sizes.keys());
        for (int b = 0; b < keys.size(0); b++) {
            int batch = b;
            mark(slot, keyLengths[b], key -> keys.select(0, batch).select(1, key));
            poisonFrom(keys, b, keyLengths[b]);
        }
        return presenter.keys(keys);
    }

    private Tensor packedKeys(Slot slot) {
        Tensor keys = keyRows(slot, 1, IntStream.of(keyLengths).sum() + UNUSED_TOKENS);
        int used = 0;
        for (int length : keyLengths) {
            int start = used;
            mark(slot, length, key -> keys.select(0, 0).select(1, start + key));
            used += length;
        }
        poisonFrom(keys, 0, used);
        return presenter.keys(keys);
    }

    private Tensor pagedKeys(Slot slot, List<Integer> pages, int width) {
        int pageSize = sizes.pageSize();
        Tensor keys = keyRows(slot, pages.size(), pageSize);
        for (int b = 0; b < sizes.batch(); b++) {
            List<Integer> own = pages.subList(b * width, (b + 1) * width);
            mark(
                    slot,
                    keyLengths[b],
                    key -> keys.select(0, own.get(key / pageSize)).select(1, key % pageSize));
            for (int n = 0; n < width; n++) {
                poisonFrom(keys, own.get(n), Math.clamp(keyLengths[b] - (long) n * pageSize, 0, pageSize));
            }
        }
        return presenter.keys(keys);
    }

    private Tensor keyRows(Slot slot, int batch, int rows) {
        int size = slot == Slot.K ? sizes.headSize() : sizes.valueSize();
        Tensor keys = gaussian(recipe.type(), Spread.of(recipe, slot), batch, sizes.keyHeads(), rows, size);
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
        if (slot == Slot.K && recipe.has(Trait.NAN_BEHIND_BIAS) && length > 1) {
            Copier.fill(key.apply(1), Float.NaN);
        }
    }

    private Inputs withPerHead(Inputs given) {
        int heads = sizes.heads();
        Inputs inputs = given;
        if (recipe.has(Trait.BATCH_SLOPES)) {
            IntToDoubleFunction slope = n -> 0.1 * (n / heads + 1) / (n % heads % 8 + 1);
            inputs = inputs.withAlibiSlopes(presenter.batched(tensor(DataType.FLOAT32, slope, sizes.batch(), heads)));
        } else if (recipe.has(Trait.ALIBI)) {
            inputs = inputs.withAlibiSlopes(tensor(DataType.FLOAT32, h -> 0.1 / (h % 8 + 1), heads));
        }
        if (recipe.has(Trait.SINKS) || recipe.has(Trait.INFINITE_SINK)) {
            IntToDoubleFunction sink = h -> h == 0 && recipe.has(Trait.INFINITE_SINK)
                    ? Double.POSITIVE_INFINITY
                    : 3 + 2 * random.nextGaussian();
            inputs = inputs.withSinks(tensor(queryType, sink, heads));
        }
        return inputs;
    }

    private Inputs withBias(Inputs inputs) {
        int keys = scoreColumns;
        Tensor bias;
        if (recipe.has(Trait.NAN_BEHIND_BIAS)) {
            bias = tensor(DataType.FLOAT32, n -> n % keys == 1 ? Double.NEGATIVE_INFINITY : 0.5, 1, keys);
        } else if (recipe.has(Trait.BIAS)) {
            IntToDoubleFunction any = _ -> random.nextInt(10) == 0 ? Double.NEGATIVE_INFINITY : random.nextGaussian();
            bias = presenter.batched(tensor(DataType.FLOAT32, any, sizes.batch(), sizes.heads(), scoreRows, keys));
        } else if (recipe.has(Trait.KEY_BIAS)) {
            bias = gaussian(queryType, Spread.UNIT, presenter.sharedByLastAxis(sizes.heads(), 1, keys));
        } else if (recipe.has(Trait.LOWEST_BIAS)) {
            IntToDoubleFunction lowest = n -> n / keys % 5 == 0 || n % keys % 3 == 0 ? -Float.MAX_VALUE : 0;
            bias = tensor(DataType.FLOAT32, lowest, scoreRows, keys);
        } else if (recipe.has(Trait.STEEP_BIAS)) {
            bias = tensor(DataType.FLOAT32, n -> -14.0 * Math.abs(n / keys - n % keys), scoreRows, keys);
        } else {
            return inputs;
        }
        return inputs.withBias(presenter.strided(bias));
    }

    private Inputs withMask(Inputs inputs) {
        int queries = scoreRows;
        int keys = scoreColumns;
        int heads = sizes.heads();
        Mask blocks = RandomInputs::blocksOfEachKind;
        Tensor mask;
        if (recipe.has(Trait.MASK)) {
            IntToDoubleFunction each = n -> {
                int head = n / keys / queries;
                return blocks.allows(head / heads, head % heads, n / keys % queries, n % keys) ? 1 : 0;
            };
            mask = tensor(DataType.BOOL, each, sizes.batch(), heads, queries, keys);
        } else if (recipe.has(Trait.PADDING_MASK)) {
            IntToDoubleFunction padding = n -> n % keys * (n / keys % 3 + 2) < sizes.keys() * 2 - 3 ? 1 : 0;
            mask = tensor(DataType.BOOL, padding, sizes.batch(), 1, 1, keys);
        } else {
            return recipe.has(Trait.LAMBDA_MASK) ? inputs.withMask(blocks) : inputs;
        }
        return inputs.withMask(presenter.strided(presenter.batched(mask)));
    }

    private Inputs withUpstream(Inputs given) {
        Inputs inputs = given.withDout(
                presenter.queries(queryRows(queryType, sizes.valueSize(), Spread.of(recipe, Slot.DOUT))));
        if (recipe.has(Trait.DLSE)) {
            inputs = inputs.withDlse(presenter.perQuery(queryRows(DataType.FLOAT32, 1, Spread.UNIT)));
        }
        if (recipe.has(Trait.TOTAL)) {
            var others = new Result(
                    presenter.queries(queryRows(DataType.FLOAT32, sizes.valueSize(), Spread.of(recipe, Slot.V))),
                    presenter.perQuery(queryRows(DataType.FLOAT32, 1, new Spread(5, 2))));
            inputs = inputs.withTotal(total(given, others));
        }
        return inputs;
    }

    /** Overwrites a made-up result over other keys with that over those and the recipe's own. */
    private Result total(Inputs inputs, Result others) {
        Options options = recipe.options().withEngine(Engine.REFERENCE);
        Call call = Call.of(inputs, options, Set.of());
        Result own = call.newResult();
        Map<Slot, Tensor> targets = call.targets(own);
        Planner.INSTALLED.route(call.problem(), options).run(targets);
        call.deliver(targets, Outputs.of(own));
        float[] ownOut = own.out().toFloatArray(), ownLse = own.lse().toFloatArray();
        float[] out = others.out().toFloatArray(), lse = others.lse().toFloatArray();
        for (int row = 0; row < lse.length; row++) {
            double share = 1 / (1 + Math.exp((double) lse[row] - ownLse[row]));
            double gap = Math.abs((double) lse[row] - ownLse[row]);
            lse[row] = (float) (Math.max(lse[row], ownLse[row]) + Math.log1p(Math.exp(-gap)));
            for (int at = row * sizes.valueSize(); at < (row + 1) * sizes.valueSize(); at++) {
                out[at] = (float) (share * ownOut[at] + (1 - share) * out[at]);
            }
        }
        others.out().copyFrom(Tensor.of(out, others.out().shape()));
        others.lse().copyFrom(Tensor.of(lse, others.lse().shape()));
        return others;
    }

    private static boolean blocksOfEachKind(int batch, int head, int query, int key) {
        int hash = (query * 73 + key * 151 + head * 29 + batch * 7) * 0x9E3779B9;
        return switch ((batch + 2 * head + query / 64 + key / 64) % 4) {
            case 0 -> query % 11 != 3 && hash > 0;
            case 1 -> true;
            case 2 -> false;
            default -> query % 11 != 3 && key % 64 <= query % 64;
        };
    }

    private Tensor gaussian(DataType type, Spread spread, long... shape) {
        return tensor(type, _ -> spread.mean() + spread.deviation() * random.nextGaussian(), shape);
    }

    private static Tensor tensor(DataType type, IntToDoubleFunction element, long... shape) {
        float[] values =
                new float[Math.toIntExact(Tensor.placeholder(type, shape).elements())];
        for (int n = 0; n < values.length; n++) {
            values[n] = (float) element.applyAsDouble(n);
        }
        return Tensor.of(values, shape).copyAs(type);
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
