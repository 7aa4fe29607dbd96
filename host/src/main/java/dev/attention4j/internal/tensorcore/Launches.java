package dev.attention4j.internal.tensorcore;

import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.problem.Dropout;
import dev.attention4j.internal.problem.Margins;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.mma.BiasGradient;
import dev.attention4j.kernels.support.Delta;
import dev.attention4j.kernels.support.Fill;
import dev.attention4j.kernels.support.Merge;
import dev.attention4j.kernels.support.RoundQuerySums;
import dev.attention4j.kernels.support.SinkGradient;
import dev.attention4j.kernels.support.Summarize;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The kernels of each pass over a job whose tensors are all on the device, in their order. */
final class Launches {
    private final Job job;
    private final Problem problem;
    private final Arguments arguments = new Arguments();

    Launches(Job job, Map<Operand, Tensor> tensors, int splits) {
        this.job = job;
        this.problem = job.problem();
        tensors.forEach((operand, tensor) -> set(arguments, operand, tensor));
        Dropout dropout = problem.dropout();
        arguments
                .set(Scalar.SEQUENCES, problem.batch())
                .set(Scalar.GROUP, problem.group())
                .set(Scalar.SPLITS, splits)
                .setFloat(Scalar.SCALE, problem.scale())
                .setFloat(Scalar.SCALE_LOG2, problem.scale() / Math.log(2))
                .setFloat(Scalar.SHARED_UNIT, sharedUnit(problem))
                .setFloat(Scalar.SOFTCAP, problem.settings().softcap())
                .setFloat(Scalar.SCALE_OVER_SOFTCAP, scaleOverSoftcap(problem))
                .set(Scalar.DROPOUT_KEY, dropout.seedKey())
                .set(Scalar.DROPOUT_THRESHOLD, dropout.threshold())
                .setFloat(Scalar.DROPOUT_BOOST, dropout.boost())
                .set(Scalar.BATCH_ORIGIN, dropout.batchOrigin())
                .set(Scalar.HEAD_ORIGIN, dropout.headOrigin())
                .set(Scalar.QUERY_ORIGIN, dropout.queryOrigin());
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

    Launch summarize(Alignment alignment) {
        Tensor table = Scratch.summaryTable(problem);
        long across = Math.ceilDiv(table.size(3), Summarize.WARPS);
        return Launch.of(
                new Summarize(alignment.alignedMask()),
                new Grid(table.size(0), table.size(1), table.size(2) * across, 1),
                arguments.copy().set(Scalar.COLUMN_TILES, across));
    }

    Launch attend(Families.Choice choice) {
        return choice.family().forward(job, choice.tiling(), arguments);
    }

    Launch merge(int splits) {
        var grid = new Grid(problem.batch(), problem.heads(), splits > 1 ? problem.longestQuery() : 0, 1);
        return Launch.of(new Merge(job.variant(), job.overlapsMerge()), grid, arguments);
    }

    /** Returns the kernels of backward. If it is {@linkplain Scratch#isAtomic atomic}, the sums are zero before. */
    List<Launch> backward(Families families, Set<Gradient> wanted, boolean atomic) {
        List<Launch> launches = new ArrayList<>(families.backward(job, wanted, atomic, arguments));
        if (launches.isEmpty() || !launches.getFirst().recipe().completesStatistics()) {
            launches.addFirst(Launch.of(new Delta(job.variant()), inOrder(Delta.ROWS), arguments));
        }
        if (atomic) {
            var recipe = new RoundQuerySums(job.variant(), job.atomicVector());
            launches.add(Launch.of(recipe, inOrder(RoundQuerySums.ROWS), arguments));
        }
        if (wanted.contains(Gradient.BIAS)) {
            launches.add(biasGradient());
        }
        if (wanted.contains(Gradient.SINKS)) {
            launches.add(new Launch(new SinkGradient(job.variant()), problem.heads(), arguments));
        }
        return launches;
    }

    private Launch biasGradient() {
        Tensor bias = problem.tensor(Slot.BIAS);
        long down = Math.ceilDiv(bias.size(2), BiasGradient.TILES.queries());
        long across = Math.ceilDiv(bias.size(3), BiasGradient.TILES.keys());
        return Launch.of(
                new BiasGradient(job.variant()),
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

    /** Stays finite, so that a product of zero gives a score of zero under the smallest cap too. */
    private static double scaleOverSoftcap(Problem problem) {
        double cap = problem.settings().softcap();
        return cap == 0 ? 0 : Math.clamp(problem.scale() / cap, -Float.MAX_VALUE, Float.MAX_VALUE);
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
