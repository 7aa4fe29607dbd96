package dev.attention4j.internal.check;

import static dev.attention4j.internal.check.Dice.tensor;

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
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** Makes the tensors of a {@link Recipe}. */
final class RandomInputs {
    private static final int SPARE_SCORES = 67;

    private final Recipe recipe;
    private final Recipe.Sizes sizes;
    private final Random random;
    private final Dice dice;
    private final DataType queryType;
    private final int[] queryLengths;
    private final RandomKeys randomKeys;
    private final Presenter presenter;

    /** The rows and columns of a mask or bias. */
    private final int scoreRows;

    private final int scoreColumns;

    RandomInputs(Recipe recipe) {
        this.recipe = recipe;
        sizes = recipe.sizes();
        random = new Random(recipe.forwardOnly().name().hashCode());
        dice = new Dice(random);
        queryType = recipe.has(Trait.F32_QUERY) ? DataType.FLOAT32 : recipe.type();
        boolean ragged = recipe.packsQueries() || recipe.has(Trait.KV_LENGTHS) || recipe.has(Trait.PAGED);
        queryLengths = lengths(sizes.queries(), recipe.packsQueries(), 1);
        randomKeys = new RandomKeys(recipe, dice, queryLengths, lengths(sizes.keys(), ragged, 2));
        presenter = new Presenter(recipe);
        boolean dense = !recipe.has(Trait.PACKED) && !recipe.has(Trait.PAGED);
        int spare = (!dense || recipe.packsQueries()) && recipe.has(Trait.WIDE_SCORES) ? SPARE_SCORES : 0;
        scoreRows = sizes.queries() + (recipe.packsQueries() ? spare : 0);
        scoreColumns = sizes.keys() + spare;
    }

    Inputs make() {
        Tensor q = queryRows(queryType, sizes.headSize(), Spread.of(recipe, Slot.Q));
        if (recipe.has(Trait.DOMINANT_KEY) && q.elements() > 0) {
            Copier.fill(q.select(3, 0), randomKeys.dominantElement());
        }
        if (recipe.has(Trait.NAN_QUERY) && q.elements() > 0) {
            q.set(Float.NaN, 0, 0, 0, 0);
        }
        Inputs inputs = withMask(withBias(withPerHead(randomKeys.with(presenter.queries(q)))));
        return recipe.has(Trait.BACKWARD) ? withUpstream(inputs) : inputs;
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
                ? dice.gaussian(
                        type,
                        spread,
                        1,
                        sizes.heads(),
                        IntStream.of(queryLengths).sum() + RandomKeys.UNUSED_TOKENS,
                        size)
                : dice.gaussian(type, spread, sizes.batch(), sizes.heads(), sizes.queries(), size);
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
            DataType type = recipe.has(Trait.MASK) ? DataType.FLOAT32 : queryType;
            bias = presenter.batched(tensor(type, any, sizes.batch(), sizes.heads(), scoreRows, keys));
        } else if (recipe.has(Trait.KEY_BIAS)) {
            bias = dice.gaussian(queryType, Spread.UNIT, presenter.sharedByLastAxis(sizes.heads(), 1, keys));
        } else if (recipe.has(Trait.LOWEST_BIAS)) {
            IntToDoubleFunction lowest = n -> n / keys % 5 == 0 || n % keys % 3 == 0 ? -Float.MAX_VALUE : 0;
            bias = tensor(DataType.FLOAT32, lowest, scoreRows, keys);
        } else if (recipe.has(Trait.STEEP_BIAS)) {
            int offset = (int) recipe.options().queryOffset().orElse(sizes.keys() - sizes.queries());
            bias = tensor(DataType.FLOAT32, n -> -14.0 * Math.abs(n / keys + offset - n % keys), scoreRows, keys);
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
}
