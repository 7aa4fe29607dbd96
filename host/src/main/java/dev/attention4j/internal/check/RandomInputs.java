package dev.attention4j.internal.check;

import dev.attention4j.DataType;
import dev.attention4j.Inputs;
import dev.attention4j.Mask;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Copier;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** Makes the tensors of a {@link Recipe}. */
final class RandomInputs {
    private static final double SCORE_DEVIATION = 2;
    private static final double LARGE_SCORE_DEVIATION = 100;
    private static final int UNUSED_TOKENS = 3;

    private final Recipe recipe;
    private final Recipe.Sizes sizes;
    private final Random random;
    private final DataType queryType;
    private final int[] queryLengths;
    private final int[] keyLengths;

    RandomInputs(Recipe recipe) {
        this.recipe = recipe;
        sizes = recipe.sizes();
        random = new Random(recipe.forwardOnly().name().hashCode());
        queryType = recipe.has(Trait.F32_QUERY) ? DataType.FLOAT32 : recipe.type();
        boolean ragged = recipe.has(Trait.PACKED) || recipe.has(Trait.KV_LENGTHS) || recipe.has(Trait.PAGED);
        queryLengths = lengths(sizes.queries(), recipe.has(Trait.PACKED), 1);
        keyLengths = lengths(sizes.keys(), ragged, 2);
    }

    Inputs make() {
        double deviation = recipe.has(Trait.LARGE_SCORES) ? LARGE_SCORE_DEVIATION : SCORE_DEVIATION;
        Tensor q = queryRows(sizes.headSize(), deviation);
        if (recipe.has(Trait.NAN_QUERY) && q.elements() > 0) {
            q.set(Float.NaN, 0, 0, 0, 0);
        }
        Inputs inputs = withMask(withScoreTerms(withKeys(present(q))));
        return recipe.has(Trait.BACKWARD) ? inputs.withDout(present(queryRows(sizes.valueSize(), 1))) : inputs;
    }

    /** The first sequence is the longest, and one of a batch of four or more is empty. */
    private int[] lengths(int longest, boolean ragged, int empty) {
        return IntStream.range(0, sizes.batch())
                .map(b ->
                        !ragged || b == 0 ? longest : b == empty && sizes.batch() > 3 ? 0 : random.nextInt(longest + 1))
                .toArray();
    }

    private Tensor queryRows(int size, double deviation) {
        return recipe.has(Trait.PACKED)
                ? gaussian(
                        queryType,
                        deviation,
                        1,
                        sizes.heads(),
                        IntStream.of(queryLengths).sum() + UNUSED_TOKENS,
                        size)
                : gaussian(queryType, deviation, sizes.batch(), sizes.heads(), sizes.queries(), size);
    }

    private Inputs withKeys(Tensor q) {
        if (recipe.has(Trait.PACKED)) {
            return Inputs.of(q, packedKeys(sizes.headSize()), packedKeys(sizes.valueSize()))
                    .withOffsets(offsets(queryLengths), offsets(keyLengths));
        }
        if (recipe.has(Trait.PAGED)) {
            int width = Math.ceilDiv(sizes.keys(), sizes.pageSize()) + 1;
            List<Integer> pages = new ArrayList<>(
                    IntStream.range(0, sizes.batch() * width).boxed().toList());
            Collections.shuffle(pages, random);
            int[] table = IntStream.range(0, pages.size())
                    .map(n -> n % width * sizes.pageSize() < keyLengths[n / width] ? pages.get(n) : -1)
                    .toArray();
            return Inputs.of(q, pagedKeys(sizes.headSize(), pages, width), pagedKeys(sizes.valueSize(), pages, width))
                    .withKvLengths(Tensor.of(keyLengths))
                    .withPageTable(Tensor.of(table, sizes.batch(), width));
        }
        Inputs inputs = Inputs.of(q, denseKeys(sizes.headSize()), denseKeys(sizes.valueSize()));
        return recipe.has(Trait.KV_LENGTHS) ? inputs.withKvLengths(Tensor.of(keyLengths)) : inputs;
    }

    private Tensor denseKeys(int size) {
        Tensor keys = gaussian(recipe.type(), 1, sizes.batch(), sizes.keyHeads(), sizes.keys(), size);
        for (int b = 0; b < sizes.batch(); b++) {
            poisonFrom(keys, b, keyLengths[b]);
        }
        return present(keys);
    }

    private Tensor packedKeys(int size) {
        int used = IntStream.of(keyLengths).sum();
        Tensor keys = gaussian(recipe.type(), 1, 1, sizes.keyHeads(), used + UNUSED_TOKENS, size);
        poisonFrom(keys, 0, used);
        return present(keys);
    }

    private Tensor pagedKeys(int size, List<Integer> pages, int width) {
        Tensor keys = gaussian(recipe.type(), 1, pages.size(), sizes.keyHeads(), sizes.pageSize(), size);
        for (int n = 0; n < pages.size(); n++) {
            long used = keyLengths[n / width] - (long) (n % width) * sizes.pageSize();
            poisonFrom(keys, pages.get(n), Math.clamp(used, 0, sizes.pageSize()));
        }
        return present(keys);
    }

    private Inputs withScoreTerms(Inputs given) {
        int keys = sizes.keys();
        Inputs inputs = given;
        if (recipe.has(Trait.ALIBI)) {
            inputs = inputs.withAlibiSlopes(tensor(DataType.FLOAT32, h -> 0.1 / (h % 8 + 1), sizes.heads()));
        }
        if (recipe.has(Trait.SINKS)) {
            inputs = inputs.withSinks(tensor(queryType, _ -> 3 + 2 * random.nextGaussian(), sizes.heads()));
        }
        if (recipe.has(Trait.BIAS)) {
            IntToDoubleFunction bias = _ -> random.nextInt(10) == 0 ? Double.NEGATIVE_INFINITY : random.nextGaussian();
            inputs = inputs.withBias(
                    strided(tensor(DataType.FLOAT32, bias, sizes.batch(), sizes.heads(), sizes.queries(), keys)));
        } else if (recipe.has(Trait.KEY_BIAS)) {
            inputs = inputs.withBias(strided(gaussian(queryType, 1, sizes.heads(), 1, keys)));
        } else if (recipe.has(Trait.LOWEST_BIAS)) {
            IntToDoubleFunction bias = n -> n / keys % 5 == 0 || n % keys % 3 == 0 ? -Float.MAX_VALUE : 0;
            inputs = inputs.withBias(strided(tensor(DataType.FLOAT32, bias, sizes.queries(), keys)));
        }
        return inputs;
    }

    private Inputs withMask(Inputs inputs) {
        int queries = sizes.queries();
        int keys = sizes.keys();
        int heads = sizes.heads();
        Mask blocks = RandomInputs::blocksOfEachKind;
        if (recipe.has(Trait.MASK)) {
            IntToDoubleFunction mask = n -> {
                int head = n / keys / queries;
                return blocks.allows(head / heads, head % heads, n / keys % queries, n % keys) ? 1 : 0;
            };
            return inputs.withMask(strided(tensor(DataType.BOOL, mask, sizes.batch(), heads, queries, keys)));
        }
        if (recipe.has(Trait.PADDING_MASK)) {
            IntToDoubleFunction mask = n -> n % keys * (n / keys % 3 + 2) < keys * 2 - 3 ? 1 : 0;
            return inputs.withMask(strided(tensor(DataType.BOOL, mask, sizes.batch(), 1, 1, keys)));
        }
        return recipe.has(Trait.LAMBDA_MASK) ? inputs.withMask(blocks) : inputs;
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

    /** Turns {@code [batch, heads, length, size]} into the recipe's layout and strides. */
    private Tensor present(Tensor rows) {
        Tensor arranged = recipe.has(Trait.PACKED) || recipe.has(Trait.BSHD) ? rows.transpose(1, 2) : rows;
        return strided((recipe.has(Trait.PACKED) ? arranged.select(0, 0) : arranged).copyAs(rows.type()));
    }

    private Tensor strided(Tensor tensor) {
        if (!recipe.has(Trait.STRIDED) || tensor.elements() == 0) {
            return tensor;
        }
        long[] shape = tensor.shape();
        long[] strides = new long[shape.length];
        long step = 2;
        for (int axis = shape.length - 1; axis >= 0; axis--) {
            strides[axis] = step;
            step = step * shape[axis] + 1;
        }
        int bytes = tensor.type().bytes();
        int falling = shape.length - 2;
        long origin = 1 + (shape[falling] - 1) * strides[falling] * bytes;
        strides[falling] = -strides[falling];
        Tensor view = Tensor.wrap(tensor.type(), Arena.ofAuto().allocate(step * bytes + 1), origin, shape, strides);
        view.memory().fill((byte) -1);
        view.copyFrom(tensor);
        return view;
    }

    private Tensor gaussian(DataType type, double deviation, long... shape) {
        return tensor(type, _ -> deviation * random.nextGaussian(), shape);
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
