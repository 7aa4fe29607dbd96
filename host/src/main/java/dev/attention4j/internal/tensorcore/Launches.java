package dev.attention4j.internal.tensorcore;

import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.function.Scoring;
import dev.attention4j.internal.problem.Dropout;
import dev.attention4j.internal.problem.Margins;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.mma.BiasGradient;
import dev.attention4j.kernels.mma.QueryGradient;
import dev.attention4j.kernels.support.AddParts;
import dev.attention4j.kernels.support.Delta;
import dev.attention4j.kernels.support.Fill;
import dev.attention4j.kernels.support.Merge;
import dev.attention4j.kernels.support.Repack;
import dev.attention4j.kernels.support.RoundQuerySums;
import dev.attention4j.kernels.support.RoundTableSums;
import dev.attention4j.kernels.support.SinkGradient;
import dev.attention4j.kernels.support.Summarize;
import dev.attention4j.kernels.tile.Slice;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The kernels of each pass over a job whose tensors are all on the device, in their order. */
final class Launches {
    private static final int FEW_SPLITS = 8;

    private final Job job;
    private final Problem problem;
    private final Arguments arguments = new Arguments();

    Launches(Job job, Map<Operand, Tensor> tensors, int splits) {
        this.job = job;
        this.problem = job.problem();
        tensors.forEach((operand, tensor) -> set(arguments, operand, tensor));
        Dropout dropout = problem.dropout();
        arguments
                .set(Scalar.FIRST_SEQUENCE, job.covered().from())
                .set(Scalar.SEQUENCES, job.covered().to())
                .set(Scalar.MOST_QUERIES, SequenceInfo.LENGTH_LIMIT)
                .set(Scalar.GROUP, problem.group())
                .set(Scalar.SPLITS, splits)
                .setFloat(Scalar.SCALE, problem.scale())
                .setFloat(Scalar.SCALE_LOG2, problem.scale() / Math.log(2))
                .setFloat(Scalar.SHARED_UNIT, sharedUnit(problem))
                .setWords(problem.scoring().map(Scoring::arguments).orElse(List.of()))
                .set(Scalar.DROPOUT_KEY, dropout.seedKey())
                .set(Scalar.DROPOUT_THRESHOLD, dropout.threshold())
                .setFloat(Scalar.DROPOUT_BOOST, dropout.boost())
                .set(Scalar.BATCH_ORIGIN, dropout.batchOrigin())
                .set(Scalar.HEAD_ORIGIN, dropout.headOrigin())
                .set(Scalar.QUERY_ORIGIN, dropout.queryOrigin());
    }

    /** Those of forward for some of the sequences. */
    Launches(StepShare share, Map<Operand, Tensor> tensors, int splits) {
        this(share.job(), tensors, splits);
        arguments.set(Scalar.FEWEST_QUERIES, share.fewestQueries()).set(Scalar.MOST_QUERIES, share.mostQueries());
    }

    /** Returns the kernel that writes the rows of an output which belong to no sequence, before the others run. */
    static Launch margins(Problem problem, Slot slot, Tensor output) {
        List<Tensor> margins = Margins.of(problem, slot, output);
        Tensor target = margins.size() == 1 ? margins.getFirst() : output;
        var arguments = new Arguments().setFloat(Scalar.FILLING, Margins.value(slot));
        set(arguments, Operand.TARGET, target);
        long tiles = margins.isEmpty() ? 0 : Math.ceilDiv(target.size(2), Fill.ROWS);
        return Launch.of(
                new Fill(output.type().bytes()), new Grid(target.size(0), target.size(1), tiles, 1), arguments);
    }

    /** @param inwards whether the target is the padded copy, and not the source */
    static Launch repack(Tensor source, Tensor target, boolean inwards) {
        var arguments = new Arguments();
        set(arguments, Operand.SOURCE, source);
        set(arguments, Operand.TARGET, target);
        var recipe = new Repack(
                Job.element(source.type()),
                (int) source.size(3),
                inwards ? Alignment.widestOfRows(source) : Alignment.WIDEST,
                inwards ? Alignment.WIDEST : Alignment.widestOfRows(target));
        return Launch.of(recipe, new Grid(source.size(0), source.size(1), recipe.tiles(source.size(2)), 1), arguments);
    }

    Launch summarize(Alignment alignment) {
        Tensor table = Scratch.summaryTable(problem);
        long across = Math.ceilDiv(table.size(3), Summarize.WARPS);
        return Launch.of(
                new Summarize(alignment.alignedMask()),
                new Grid(table.size(0), table.size(1), table.size(2) * across, 1),
                arguments.copy().set(Scalar.COLUMN_TILES, across));
    }

    List<Launch> screenBias() {
        return BiasScreening.launches(job, arguments);
    }

    List<Launch> attend(Families.Choice choice) {
        return choice.family().forward(job, choice.tiling(), arguments);
    }

    /** @param adapts whether the splits change from call to call, so that the other kind of merge must be compiled too */
    List<Launch> merge(int splits, boolean adapts) {
        Grid rows = job.forwardGrid(1, 1);
        var grid = new Grid(rows.batch(), rows.heads(), splits > 1 ? rows.tiles() : 0, 1);
        boolean many = splits > FEW_SPLITS;
        Launch merge = Launch.of(new Merge(job.variant(), many), grid, arguments);
        return adapts ? List.of(merge, new Launch(new Merge(job.variant(), !many), 0, arguments)) : List.of(merge);
    }

    /** Returns the kernels of backward.  */
    List<Launch> backward(Families families, Set<Gradient> wanted, Summation summation) {
        List<Launch> launches = new ArrayList<>(families.backward(job, wanted, summation, arguments));
        if (launches.isEmpty() || !launches.getFirst().recipe().completesStatistics()) {
            launches.addFirst(Launch.of(new Delta(job.variant()), inOrder(Delta.ROWS), arguments));
        }
        launches.addAll(addParts(summation, summation.atomic() ? Set.of() : wanted, Gradient.Q));
        launches.addAll(addParts(summation, wanted, Gradient.K, Gradient.V));
        if (summation.atomic()) {
            var recipe = new RoundQuerySums(job.variant(), job.atomicVector());
            launches.add(Launch.of(recipe, inOrder(RoundQuerySums.ROWS), arguments));
        }
        if (wanted.contains(Gradient.BIAS)) {
            launches.add(biasGradient());
        }
        if (wanted.contains(Gradient.TABLES)) {
            launches.addAll(tableGradient(wanted, summation));
        }
        if (wanted.contains(Gradient.SINKS)) {
            launches.add(new Launch(new SinkGradient(job.variant()), problem.heads(), arguments));
        }
        return launches;
    }

    private List<Launch> addParts(Summation summation, Set<Gradient> wanted, Gradient... alike) {
        List<Operand> gradients = Stream.of(alike)
                .filter(wanted::contains)
                .map(gradient -> Job.operand(Slot.of(gradient)))
                .toList();
        if (gradients.isEmpty() || summation.parts(gradients.getFirst()) == 1) {
            return List.of();
        }
        var recipe = new AddParts(job.variant().inParts(summation.parts(gradients.getFirst())), gradients);
        Grid grid = gradients.contains(Operand.DQ)
                ? inOrder(recipe.rows())
                : new Grid(problem.batch(), problem.keyHeads(), Math.ceilDiv(problem.longestKey(), recipe.rows()), 1);
        return List.of(Launch.of(recipe, grid, summation.in(arguments, gradients.getFirst())));
    }

    /** The kernel of dQ has made the sums, if it ran. */
    private List<Launch> tableGradient(Set<Gradient> wanted, Summation summation) {
        var rounding = new Launch(
                new RoundTableSums(), Math.ceilDiv(problem.trainedElements(), RoundTableSums.THREADS), arguments);
        if (wanted.contains(Gradient.Q)) {
            return List.of(rounding);
        }
        QueryGradient recipe = MmaTiles.queryGradient(job, job.queryGradientVariant(wanted, summation), Slice.NONE);
        return List.of(MmaFamily.launch(job, recipe, summation, arguments), rounding);
    }

    private Launch biasGradient() {
        BiasGradient recipe = MmaTiles.biasGradient(job);
        Tensor bias = problem.tensor(Slot.BIAS);
        long down = Math.ceilDiv(bias.size(2), recipe.tiles().queries());
        long across = Math.ceilDiv(bias.size(3), recipe.tiles().keys());
        return Launch.of(
                recipe,
                new Grid(bias.size(0), bias.size(1), down * across, 1),
                arguments.copy().set(Scalar.COLUMN_TILES, across));
    }

    private Grid inOrder(int queries) {
        return new Grid(problem.batch(), problem.heads(), Math.ceilDiv(problem.longestQuery(), queries), 1);
    }

    /** Returns the power of two in whose units dS is about as large as it is once scaled. */
    private static double sharedUnit(Problem problem) {
        return Math.scalb(1.0, Math.clamp(-Math.getExponent(problem.scale()), 0, 8));
    }

    private static void set(Arguments arguments, Operand operand, Tensor tensor) {
        arguments.set(operand, tensor.origin());
        for (int axis = 0; axis < tensor.rank(); axis++) {
            arguments.setAxis(
                    operand,
                    axis,
                    tensor.size(axis),
                    tensor.stride(axis) * tensor.type().bytes());
        }
    }
}
