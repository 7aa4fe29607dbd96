package dev.attention4j.internal.problem;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Layout;
import dev.attention4j.Mask;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.mask.DenseMask;
import dev.attention4j.internal.mask.FunctionMask;
import dev.attention4j.internal.mask.MaskRule;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.memory.Segments;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Checks the inputs of a call against each other, and states them as a {@link Problem}. */
final class Describer {
    private final Inputs inputs;
    private final Options options;
    private final Set<Gradient> gradients;
    private final Storage storage;
    private final BatchAxes batch;
    private final Views views;
    private final StandIns standIns;

    private Describer(Inputs inputs, Options options, Set<Gradient> gradients, StandIns standIns) {
        this.inputs = inputs;
        this.options = options;
        this.gradients = gradients;
        this.standIns = standIns;
        this.storage = Sequences.storage(inputs);
        this.batch = BatchAxes.of(inputs, storage);
        this.views = new Views(options.layout(), storage, batch, standIns);
    }

    static Call describe(Inputs inputs, Options options, Set<Gradient> gradients, StandIns standIns) {
        var describer = new Describer(inputs, options, gradients, standIns);
        return new Call(inputs, describer.views, describer.problem());
    }

    private Problem problem() {
        Problem problem = bare();

        if (inputs.bias().isPresent()) {
            problem = problem.with(Slot.BIAS, bias(inputs.bias().get(), problem.extent()));
        }
        if (inputs.alibiSlopes().isPresent()) {
            problem =
                    problem.with(Slot.ALIBI_SLOPES, slopes(inputs.alibiSlopes().get(), problem));
        }
        if (inputs.sinks().isPresent()) {
            Checks.requirePerHead(Slot.SINKS, inputs.sinks().get(), problem.heads());
            problem = problem.with(
                    Slot.SINKS, views.inward(Slot.SINKS, inputs.sinks().get()));
        }
        if (!gradients.isEmpty()) {
            problem = problem.with(Slot.DOUT, dout(problem));
            problem = withPerQuery(problem, Slot.DLSE, inputs.dlse());
            problem = withPerQuery(problem, Slot.TOTAL_OUT, inputs.total().map(Result::out));
            problem = withPerQuery(problem, Slot.TOTAL_LSE, inputs.total().map(Result::lse));
        }
        problem = withMasksAndFunctions(problem);
        return gradients.contains(Gradient.TABLES) ? problem.withGradients(gradients) : problem;
    }

    /** A mask function narrows the band if it can, or joins the other masks on the host, or is left to the kernels. */
    private Problem withMasksAndFunctions(Problem problem) {
        Optional<Mask> mask = inputs.attentionMask().isPresent()
                ? Optional.of(withoutPadding(inputs.attentionMask().get(), problem))
                : inputs.mask();
        Optional<Band> band = Scorings.asBand(problem, options);
        if (band.isPresent()) {
            return Scorings.add(withMask(problem.withBand(band.get()), mask), options, Optional.empty(), standIns);
        }
        boolean isElsewhere =
                mask.orElse(null) instanceof DenseMask dense && dense.given().location() != Tensor.Location.HOST;
        Optional<Mask> function = isElsewhere ? Optional.empty() : Scorings.asRule(problem, options);
        if (function.isPresent()) {
            Mask both = mask.map(other -> asRule(other, problem).and(function.get()))
                    .orElse(function.get());
            try {
                return Scorings.add(withMask(problem, both), options, Optional.empty(), standIns);
            } catch (FunctionMask.FailureException failure) {
                // Only the kernels know whether the bias hides that pair.
                if (!problem.has(Slot.BIAS)) {
                    throw failure;
                }
            }
        }
        return Scorings.add(withMask(problem, mask), options, standIns);
    }

    /** Returns the problem of q, k and v alone. */
    private Problem bare() {
        Tensor q = rows(Slot.Q, inputs.q());
        Tensor k = rows(Slot.K, inputs.k());
        Tensor v = rows(Slot.V, inputs.v());
        checkTypes();
        checkShapes(q, k, v);
        Inputs flat = batch.areSeveral() ? withFlatTables() : inputs;
        List<Sequence> sequences = Sequences.read(flat, options, q, k);
        SlotMap tensors = Sequences.withThoseOnCard(SlotMap.of(q, k, v), flat, views);
        if (inputs.kScale().isPresent()) {
            tensors = tensors.with(
                            Slot.K_SCALE, scales(Slot.K_SCALE, inputs.kScale().get()))
                    .with(Slot.V_SCALE, scales(Slot.V_SCALE, inputs.vScale().orElseThrow()));
        }
        Settings settings = Settings.of(options, q.size(3), gradients);
        if (storage.pagedKeys()) {
            tensors = tensors.with(
                    Slot.PAGE_TABLE,
                    views.arrange(Slot.PAGE_TABLE, Sequences.pageTable(flat, sequences, settings.band(), k)));
        }
        return new Problem(
                tensors,
                storage,
                sequences,
                Optional.empty(),
                inputs.isLatent() && gradients.isEmpty() ? settings.asLatent() : settings,
                new Dropout(options.dropout(), options.seed()));
    }

    /** Returns the inputs with one batch axis in their lengths and page table, which may have been given so. */
    private Inputs withFlatTables() {
        Inputs flat = inputs.kvLengths()
                .filter(lengths -> lengths.rank() > 1)
                .map(lengths -> inputs.withKvLengths(views.withOneBatchAxis(Slot.KV_LENGTHS, lengths)))
                .orElse(inputs);
        return inputs.pageTable()
                .filter(table -> table.rank() > 2)
                .map(table -> flat.withPageTable(views.withOneBatchAxis(Slot.PAGE_TABLE, table)))
                .orElse(flat);
    }

    private Tensor rows(Slot slot, Tensor tensor) {
        if (slot == Slot.Q || !Elements.isQuantized(tensor.type())) {
            Checks.requireFloat(slot, tensor);
        }
        boolean packed = slot == Slot.Q ? storage.packedQueries() : storage.packedKeys();
        boolean batched = !packed && (slot == Slot.Q || !storage.pagedKeys());
        if (batched ? tensor.rank() < 4 : tensor.rank() != (packed ? 3 : 4)) {
            throw new IllegalArgumentException(slot + " must be " + axes(packed) + ", but is " + tensor);
        }
        if (batched && !batch.admit(slot, tensor)) {
            throw new IllegalArgumentException(
                    "q, k and v must have one batch size, or k and v a batch of 1" + shapes());
        }
        Tensor view = views.inward(slot, tensor);
        if (Math.max(view.size(0), Math.max(view.size(1), view.size(3))) > Integer.MAX_VALUE) {
            throw new IllegalArgumentException(
                    slot + " must have fewer than 2^31 batches, heads and columns, but is " + tensor);
        }
        return view;
    }

    private void checkTypes() {
        DataType q = inputs.q().type();
        DataType k = inputs.k().type();
        require(
                k == inputs.v().type(),
                () -> "k and v must have one type, but are " + k + " and "
                        + inputs.v().type());
        require(
                q == k || q == DataType.FLOAT32 || Elements.isQuantized(k),
                () -> "q must be f32 or have the type of k and v, but q is " + q + " and they are " + k);
        require(
                q == k || gradients.isEmpty(),
                () -> "backward needs q, k and v of one type, but q is " + q + " and the others are " + k);
    }

    private void checkShapes(Tensor q, Tensor k, Tensor v) {
        require(q.size(3) == k.size(3), () -> "q and k must have one head size" + shapes());
        require(
                k.size(0) == v.size(0) && k.size(1) == v.size(1) && k.size(2) == v.size(2),
                () -> "k and v may differ only in their last axis" + shapes());
        require(
                k.size(1) == 0 ? q.size(1) == 0 : q.size(1) % k.size(1) == 0,
                () -> "the " + k.size(1) + " heads of k must divide the " + q.size(1) + " heads of q" + shapes());
    }

    private Tensor scales(Slot slot, Tensor given) {
        Tensor k = inputs.k();
        require(Elements.isQuantized(k.type()), () -> slot + " is for fp8 or int8 keys and values, but k is " + k);
        int axes = k.rank() - 1;
        if (given.type() != DataType.FLOAT32 || !Checks.broadcasts(given, axes, k::size)) {
            throw new IllegalArgumentException(
                    slot + " must be f32 and broadcast to " + Arrays.toString(Arrays.copyOf(k.shape(), axes))
                            + ", the shape of k without its last axis, but is " + given);
        }
        return views.inward(
                slot,
                Segments.withoutRepeats(
                        given.rank() == axes ? given : given.broadcastTo(Arrays.copyOf(k.shape(), axes))));
    }

    private Tensor bias(Tensor bias, MaskRule.Extent extent) {
        Checks.requireFloat(Slot.BIAS, bias);
        return gradients.contains(Gradient.BIAS)
                ? scores(Slot.BIAS, bias, extent)
                : readOnlyScores(Slot.BIAS, bias, extent);
    }

    private Problem withMask(Problem problem, Optional<Mask> mask) {
        return mask.isPresent() ? withMask(problem, mask.get()) : problem;
    }

    private Problem withMask(Problem problem, Mask mask) {
        if (mask instanceof DenseMask dense) {
            return problem.with(Slot.MASK, readOnlyScores(Slot.MASK, dense.given(), problem.extent()));
        }
        MaskRule rule = MaskRule.of(mask).onHost();
        rule.check(problem.extent());
        Problem masked = problem.withRule(Optional.of(rule));
        return options.engine() == Engine.REFERENCE ? masked : masked.summarized();
    }

    /** Returns the mask that hides the padding, and whatever the inputs' own mask hides. */
    private Mask withoutPadding(Tensor attentionMask, Problem problem) {
        Mask tokens = Mask.of(AttentionMask.asMask(attentionMask, inputs.q(), problem));
        return inputs.mask()
                .map(mask -> asRule(mask, problem).and(asRule(tokens, problem)))
                .orElse(tokens);
    }

    private Mask asRule(Mask mask, Problem problem) {
        if (!(mask instanceof DenseMask dense)) {
            return mask;
        }
        require(
                dense.given().location() != Tensor.Location.NONE,
                () ->
                        "a mask and an attention_mask are joined on the host, but one is a placeholder; join them into one mask");
        return Mask.of(readOnlyScores(Slot.MASK, dense.given(), problem.extent()));
    }

    /** Returns the view of a mask or bias that needs no gradient, without repeats or a part that no sequence reaches. */
    private Tensor readOnlyScores(Slot slot, Tensor tensor, MaskRule.Extent extent) {
        Tensor view = Segments.withoutRepeats(scores(slot, tensor, extent));
        return cut(cut(view, 2, extent.queries()), 3, extent.keys());
    }

    private Tensor scores(Slot slot, Tensor tensor, MaskRule.Extent extent) {
        Tensor flat = views.withOneBatchAxis(slot, tensor);
        MaskRule.Extent allowed = storage == Storage.DENSE
                ? extent
                : new MaskRule.Extent(
                        extent.batch(),
                        extent.heads(),
                        atLeast(extent.queries(), flat, 2),
                        atLeast(extent.keys(), flat, 1));
        AttentionMask.requireNotMistaken(slot, flat, allowed);
        allowed.requireBroadcast(slot, flat);
        return views.arrange(slot, flat);
    }

    private static long atLeast(long length, Tensor tensor, int axisFromEnd) {
        return tensor.rank() < axisFromEnd ? length : Math.max(length, tensor.size(tensor.rank() - axisFromEnd));
    }

    private static Tensor cut(Tensor tensor, int axis, long length) {
        return tensor.size(axis) > Math.max(1, length) ? tensor.slice(axis, 0, length) : tensor;
    }

    private Tensor slopes(Tensor slopes, Problem problem) {
        Checks.requireFloat(Slot.ALIBI_SLOPES, slopes);
        Tensor flat = views.withOneBatchAxis(Slot.ALIBI_SLOPES, slopes);
        require(
                (flat.rank() == 1 || (flat.rank() == 2 && (flat.size(0) == 1 || flat.size(0) == problem.batch())))
                        && flat.size(flat.rank() - 1) == problem.heads(),
                () -> "alibi_slopes must be [" + problem.heads() + "], one for each head of q, or [" + problem.batch()
                        + ", " + problem.heads() + "], one for each sequence too, but is " + slopes);
        return views.arrange(Slot.ALIBI_SLOPES, flat);
    }

    private Problem withPerQuery(Problem problem, Slot slot, Optional<Tensor> given) {
        if (given.isEmpty()) {
            return problem;
        }
        Checks.requireLike(slot, given.get(), views.outward(slot, problem.like(slot)));
        return problem.with(slot, views.inward(slot, given.get()));
    }

    private Tensor dout(Problem problem) {
        require(!storage.pagedKeys(), () -> "backward does not take a page_table; gather the pages into plain k and v");
        for (Gradient gradient : gradients) {
            Slot input = Slot.inputOf(gradient);
            require(
                    gradient == Gradient.TABLES || problem.has(input),
                    () -> Slot.of(gradient) + " was asked for, but there is no " + input);
        }
        Tensor expected = views.outward(Slot.DOUT, problem.like(Slot.DOUT));
        Tensor dout = inputs.dout().orElse(expected);
        Checks.requireLike(Slot.DOUT, dout, expected);
        return views.inward(Slot.DOUT, dout);
    }

    private String shapes() {
        String axes = axes(storage.packedQueries());
        String ofKeys = axes(storage.packedKeys());
        return ", but as " + axes + " q is " + inputs.q() + (axes.equals(ofKeys) ? ", " : ", and as " + ofKeys + " ")
                + "k is " + inputs.k() + " and v is " + inputs.v();
    }

    private String axes(boolean packed) {
        if (packed) {
            return "[tokens, heads, size]";
        }
        return options.layout() == Layout.BHSD ? "[batch, heads, length, size]" : "[batch, length, heads, size]";
    }
}
