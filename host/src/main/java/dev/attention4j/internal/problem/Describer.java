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
import dev.attention4j.internal.mask.MaskRule;
import dev.attention4j.internal.memory.Segments;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Checks the inputs of a call against each other, and states them as a {@link Problem}. */
final class Describer {
    private final Inputs inputs;
    private final Options options;
    private final Set<Gradient> gradients;
    private final Storage storage;
    private final Views views;

    private Describer(Inputs inputs, Options options, Set<Gradient> gradients) {
        this.inputs = inputs;
        this.options = options;
        this.gradients = gradients;
        this.storage = Sequences.storage(inputs);
        this.views = new Views(options.layout(), storage.packedQueries());
    }

    static Call describe(Inputs inputs, Options options, Set<Gradient> gradients) {
        var describer = new Describer(inputs, options, gradients);
        return new Call(inputs, describer.views, describer.problem());
    }

    private Problem problem() {
        Problem problem = bare();
        if (inputs.bias().isPresent()) {
            problem = problem.with(Slot.BIAS, bias(inputs.bias().get(), problem.extent()));
        }
        problem = withPerHead(problem, Slot.ALIBI_SLOPES, inputs.alibiSlopes());
        problem = withPerHead(problem, Slot.SINKS, inputs.sinks());
        if (!gradients.isEmpty()) {
            problem = problem.with(Slot.DOUT, dout(problem));
            problem = withPerQuery(problem, Slot.DLSE, inputs.dlse());
            problem = withPerQuery(problem, Slot.TOTAL_OUT, inputs.total().map(Result::out));
            problem = withPerQuery(problem, Slot.TOTAL_LSE, inputs.total().map(Result::lse));
        }
        return inputs.mask().isPresent() ? withMask(problem, inputs.mask().get()) : problem;
    }

    /** Returns the problem of q, k and v alone. */
    private Problem bare() {
        Tensor q = rows(Slot.Q, inputs.q());
        Tensor k = rows(Slot.K, inputs.k());
        Tensor v = rows(Slot.V, inputs.v());
        checkTypes();
        checkShapes(q, k, v);
        List<Sequence> sequences = Sequences.read(inputs, options, q, k);
        var tensors = new EnumMap<>(Map.of(Slot.Q, q, Slot.K, k, Slot.V, v));
        inputs.pageTable()
                .map(table -> views.inward(Slot.PAGE_TABLE, Sequences.pageTable(table, sequences, k)))
                .ifPresent(table -> tensors.put(Slot.PAGE_TABLE, table));
        return new Problem(
                tensors,
                storage,
                sequences,
                Optional.empty(),
                Settings.of(options, q.size(3), gradients),
                new Dropout(options.dropout(), options.seed()));
    }

    private Tensor rows(Slot slot, Tensor tensor) {
        Checks.requireFloat(slot, tensor);
        require(tensor.rank() == (views.packed() ? 3 : 4), () -> slot + " must be " + axes() + ", but is " + tensor);
        Tensor view = views.inward(slot, tensor);
        require(
                Math.max(view.size(0), Math.max(view.size(1), view.size(3))) <= Integer.MAX_VALUE,
                () -> slot + " must have fewer than 2^31 batches, heads and columns, but is " + tensor);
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
                q == k || q == DataType.FLOAT32,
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
        require(storage.pagedKeys() || q.size(0) == k.size(0), () -> "q and k must have one batch size" + shapes());
        require(
                k.size(1) == 0 ? q.size(1) == 0 : q.size(1) % k.size(1) == 0,
                () -> "the " + k.size(1) + " heads of k must divide the " + q.size(1) + " heads of q" + shapes());
    }

    private Tensor bias(Tensor bias, MaskRule.Extent extent) {
        Checks.requireFloat(Slot.BIAS, bias);
        Tensor view = scores(Slot.BIAS, bias, extent);
        return gradients.contains(Gradient.BIAS) ? view : Segments.withoutRepeats(view);
    }

    private Problem withMask(Problem problem, Mask mask) {
        if (mask instanceof DenseMask dense) {
            return problem.with(Slot.MASK, Segments.withoutRepeats(scores(Slot.MASK, dense.given(), problem.extent())));
        }
        MaskRule rule = MaskRule.of(mask);
        rule.check(problem.extent());
        Problem masked = problem.withRule(Optional.of(rule));
        return options.engine() == Engine.REFERENCE ? masked : masked.summarized();
    }

    private Tensor scores(Slot slot, Tensor tensor, MaskRule.Extent extent) {
        extent.requireBroadcast(slot, tensor);
        return views.inward(slot, tensor);
    }

    private Problem withPerHead(Problem problem, Slot slot, Optional<Tensor> given) {
        if (given.isEmpty()) {
            return problem;
        }
        Checks.requirePerHead(slot, given.get(), problem.heads());
        return problem.with(slot, views.inward(slot, given.get()));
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
            require(problem.has(input), () -> Slot.of(gradient) + " was asked for, but there is no " + input);
        }
        Tensor expected = views.outward(Slot.DOUT, problem.like(Slot.DOUT));
        Tensor dout = inputs.dout().orElse(expected);
        Checks.requireLike(Slot.DOUT, dout, expected);
        return views.inward(Slot.DOUT, dout);
    }

    private String shapes() {
        return ", but as " + axes() + " q is " + inputs.q() + ", k is " + inputs.k() + " and v is " + inputs.v();
    }

    private String axes() {
        if (views.packed()) {
            return "[tokens, heads, size]";
        }
        return options.layout() == Layout.BHSD ? "[batch, heads, length, size]" : "[batch, length, heads, size]";
    }
}
