package dev.attention4j.internal.tornado;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.function.Environment;
import dev.attention4j.internal.function.Scoring;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.tornado.Spec;
import dev.attention4j.kernels.tornado.SplitForward;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/**
 * A small causal problem that compiles to the kernels of a claim, and takes them through their branches. Its first
 * sequence has a full tile and ragged ones. Its second has queries that see no key, and NaNs past its length.
 */
final class ProofSample {
    /** The length of a sample that is not cut short. */
    static final int WHOLE = Integer.MAX_VALUE;

    private static final int RAGGED = 3;
    private static final int SHORT_KEYS = 2;

    /** The first keys of the first sequence, if pages may be evicted. They are NaN too. */
    private static final int EVICTED = 11;

    private static final int KEY_BEHIND_BIAS = EVICTED + 1;

    private final Random random = new Random(1);
    private final KernelVariant variant;
    private final Set<Gradient> gradients;
    private final Tiling backward;
    private final Problem model;
    private final int batch;
    private final int heads;
    private final int queries;
    private final int keys;
    private final int evicted;
    /** The keys that a mask leaves visible to all, so that it has full blocks too. */
    private final int unmasked;

    /**
     * @param model a problem of the claim, which lends the arguments of its score program and the sizes of its tables
     * @param longest {@link #WHOLE}, or else the most queries and keys of a sample that has one sequence and one head
     */
    ProofSample(Proofs.Claim claim, Problem model, int longest) {
        this.model = model;
        batch = longest == WHOLE ? 2 : 1;
        heads = batch;
        variant = claim.variant();
        gradients = claim.gradients();
        backward = gradients.isEmpty() ? Tiling.AUTO : claim.backward();
        queries = Math.min(
                longest, Math.max(claim.forward().blockM(), claim.backward().blockM()) + RAGGED);
        int columns = Math.max(claim.forward().blockN(), claim.backward().blockN());
        evicted = variant.has(Spec.Extra.EVICTION) && longest == WHOLE ? EVICTED : 0;
        int least = variant.has(Spec.Extra.BATCH_INVARIANT)
                ? SplitForward.INVARIANT_KEYS
                : variant.has(Spec.Extra.MASK) ? MaskSummary.BLOCK : 16;
        unmasked = Math.max(columns, least) + (evicted == 0 ? 0 : Math.ceilDiv(evicted + queries, columns) * columns);
        keys = Math.min(
                longest, unmasked + Math.max(queries, variant.has(Spec.Extra.MASK) ? MaskSummary.BLOCK + RAGGED : 0));
    }

    /** Returns the problem, with a mask that is no tensor not summarised. */
    Problem problem() {
        Options options = Options.causal()
                .withEngine(Engine.REFERENCE)
                .withBackwardTiling(backward)
                .withWindow(
                        variant.has(Spec.Extra.EVICTION) ? keys - queries - evicted : Options.NO_LIMIT,
                        Options.NO_LIMIT)
                .withBatchInvariant(variant.has(Spec.Extra.BATCH_INVARIANT))
                .withScale(2 / Math.sqrt(variant.headSize()))
                .withDropout(variant.has(Spec.Extra.DROPOUT) ? 0.25 : 0, 7);
        // Any gradient will do until there are tables.
        Set<Gradient> some = gradients.isEmpty() ? Set.of() : Set.of(Gradient.Q);
        Problem plain =
                Call.of(withUpstream(withScoreTerms(withKeys())), options, some).problem();
        return model.scoring()
                .map(scoring -> withProgram(plain, scoring))
                .orElse(plain)
                .withGradients(gradients);
    }

    /** The model's own tables may not exist yet. These are made up, of numbers that suit most uses. */
    private Problem withProgram(Problem plain, Scoring scoring) {
        Optional<Tensor> floats = tables(Slot.FLOAT_TABLES, _ -> random.nextDouble(0.9, 1.1));
        Optional<Tensor> ints = tables(Slot.INT_TABLES, _ -> random.nextInt(2));
        Scoring fromStart = scoring.shifted(-scoring.firstBatch(), -scoring.firstHead());
        Problem scored = plain.withScoring(fromStart.evaluated(new Environment(fromStart.arguments(), floats, ints)));
        scored = floats.isPresent() ? scored.with(Slot.FLOAT_TABLES, floats.get()) : scored;
        return ints.isPresent() ? scored.with(Slot.INT_TABLES, ints.get()) : scored;
    }

    private Optional<Tensor> tables(Slot slot, IntToDoubleFunction element) {
        return Optional.ofNullable(model.tensor(slot)).map(like -> tensor(like.type(), element, like.shape()));
    }

    /** Puts NaNs into a query, a visible key and one that any bias hides, and makes any first sink infinite. */
    static void spoil(Problem problem) {
        problem.tensor(Slot.Q).set(Float.NaN, 0, problem.heads() - 1, Math.min(1, problem.longestQuery() - 1), 0);
        if (problem.batch() > 1) {
            spoilKey(problem, 1, SHORT_KEYS - 1);
        }
        if (problem.has(Slot.BIAS) && problem.longestKey() > KEY_BEHIND_BIAS) {
            spoilKey(problem, 0, KEY_BEHIND_BIAS);
        }
        if (problem.has(Slot.SINKS)) {
            problem.tensor(Slot.SINKS).set(Float.POSITIVE_INFINITY, 0, 0, 0, 0);
        }
    }

    private static void spoilKey(Problem problem, int batch, int key) {
        Tensor k = problem.tensor(Slot.K);
        Elements.put(k.type(), k.memory(), problem.keyRow(k, batch, 0, key), Float.NaN);
    }

    private Inputs withKeys() {
        int pageSize = variant.pageSize() % KernelVariant.ONLY_PAGE == 0 ? keys : variant.pageSize();
        int width = variant.pageSize() % KernelVariant.ONLY_PAGE == 0 ? 1 : Math.max(2, Math.ceilDiv(keys, pageSize));
        // The pages lie in reverse order, and without a table each sequence is one page.
        int[] table = IntStream.range(0, batch * width)
                .map(n -> variant.pageSize() == 0 ? n : batch * width - 1 - n)
                .toArray();
        DataType type = variant.keyType();
        Tensor q = gaussian(
                Elements.isQuantized(type) ? DataType.FLOAT32 : type, batch, heads, queries, variant.headSize());
        Inputs inputs = Inputs.of(
                        q,
                        rows(type, table, pageSize, variant.headSize()),
                        rows(type, table, pageSize, variant.valueSize()))
                .withKvLengths(Tensor.of(new int[] {keys, SHORT_KEYS}).slice(0, 0, batch));
        if (variant.has(Spec.Extra.SCALES)) {
            inputs = inputs.withScales(
                    rows(DataType.FLOAT32, table, pageSize, 1).select(3, 0),
                    rows(DataType.FLOAT32, table, pageSize, 1).select(3, 0));
        }
        return variant.pageSize() == 0 ? inputs : inputs.withPageTable(Tensor.of(table, batch, width));
    }

    private Tensor rows(DataType type, int[] table, int pageSize, int size) {
        Tensor pages = Tensor.allocate(type, table.length, 1, pageSize, size);
        Copier.fill(pages, Float.NaN);
        int width = table.length / batch;
        for (int n = 0; n < table.length; n++) {
            long start = (long) (n % width) * pageSize;
            long from = Math.clamp((n < width ? evicted : 0) - start, 0, pageSize);
            long to = Math.clamp((n < width ? keys : SHORT_KEYS) - start, 0, pageSize);
            pages.select(0, table[n]).slice(1, from, to).copyFrom(gaussian(type, 1, to - from, size));
        }
        return pages;
    }

    private Inputs withScoreTerms(Inputs given) {
        Inputs inputs = given;
        if (variant.has(Spec.Extra.BIAS)) {
            IntToDoubleFunction bias =
                    n -> n % 7 == 3 || n % keys == KEY_BEHIND_BIAS ? Double.NEGATIVE_INFINITY : random.nextGaussian();
            inputs = inputs.withBias(tensor(DataType.FLOAT32, bias, 1, heads, queries, keys));
        }
        if (model.has(Slot.ALIBI_SLOPES)) {
            inputs = inputs.withAlibiSlopes(tensor(DataType.FLOAT32, n -> 0.02 / (n + 1), batch, heads));
        }
        if (variant.has(Spec.Extra.SINKS)) {
            inputs = inputs.withSinks(tensor(DataType.FLOAT32, n -> 3 - n, heads));
        }
        if (variant.has(Spec.Extra.MASK_REGIONS)) {
            inputs = inputs.withMask((_, head, query, key) -> shows(head, query, key));
        } else if (variant.has(Spec.Extra.MASK)) {
            IntToDoubleFunction mask = n -> shows(n / keys / queries, n / keys % queries, n % keys) ? 1 : 0;
            inputs = inputs.withMask(tensor(DataType.BOOL, mask, 1, heads, queries, keys));
        }
        return inputs;
    }

    /** Head 0 has full blocks and then hidden ones, and head 1 partial ones throughout. */
    private boolean shows(int head, int query, int key) {
        return head == 0 ? key < unmasked : (query + key) % 3 != 0;
    }

    private Inputs withUpstream(Inputs given) {
        if (gradients.isEmpty()) {
            return given;
        }
        Inputs inputs = given.withDout(gaussian(variant.keyType(), batch, heads, queries, variant.valueSize()));
        if (variant.has(Spec.Extra.DLSE)) {
            inputs = inputs.withDlse(gaussian(DataType.FLOAT32, batch, heads, queries));
        }
        if (variant.has(Spec.Extra.TOTAL)) {
            inputs = inputs.withTotal(new Result(
                    gaussian(DataType.FLOAT32, batch, heads, queries, variant.valueSize()),
                    tensor(DataType.FLOAT32, _ -> 8 + random.nextDouble(), batch, heads, queries)));
        }
        return inputs;
    }

    private Tensor gaussian(DataType type, long... shape) {
        return tensor(type, _ -> random.nextGaussian(), shape);
    }

    private static Tensor tensor(DataType type, IntToDoubleFunction element, long... shape) {
        float[] values = new float[(int) Tensor.placeholder(type, shape).elements()];
        for (int n = 0; n < values.length; n++) {
            values[n] = (float) element.applyAsDouble(n);
        }
        return Tensor.of(values, shape).copyAs(type);
    }
}
