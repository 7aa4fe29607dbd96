package dev.attention4j.internal.tensorcore;

import dev.attention4j.DataType;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.attention.ExactSums;
import dev.attention4j.kernels.attention.GradientParts;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Partials;
import dev.attention4j.kernels.attention.QuerySums;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.hopper.Traffic;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The shapes of the memory that the kernels need beside a problem's own tensors, in 32-bit words. */
final class Scratch {
    /** Splits only fill idle multiprocessors, so their rows together stay below this many for each. */
    private static final int SPLIT_ROWS_PER_MULTIPROCESSOR = 128;

    /** Sequences of uneven lengths, and invariant bits, take more splits than that: up to so many bytes of them. */
    private static final long MOST_PARTIAL_BYTES = 64 << 20;

    private Scratch() {}

    /** Returns the buffers that serve every problem within a capacity. */
    static Map<Operand, Tensor> sizes(Job capacity, Tiling tiling) {
        Problem problem = capacity.problem();
        Map<Operand, Tensor> shapes = new EnumMap<>(Operand.class);
        shapes.put(Operand.TICKETS, tickets());
        if (problem.has(Slot.MASK)) {
            shapes.put(Operand.SUMMARY, summaryTable(problem));
            shapes.put(
                    Operand.SUMMARY_BITS, words(1, 1, 2 + summaryTable(problem).elements(), MaskSummary.BLOCK_WORDS));
        } else if (problem.isMasked()) {
            shapes.put(Operand.SUMMARY, words(1, 1, 1, Capacity.summaryWords(problem)));
        }
        Summation summation = Summation.of(capacity, problem.gradients());
        if (summation.atomic()) {
            shapes.put(Operand.QUERY_SUMS, querySums(problem));
        }
        shapes.putAll(gradientParts(capacity, summation));
        shapes.putAll(tableSums(problem));
        shapes.putAll(BiasScreening.scratch(capacity));
        if (partialRows(capacity, tiling) > 0) {
            shapes.put(Operand.PARTIALS, words(1, 1, partialRows(capacity, tiling), partialWords(problem)));
        }
        return shapes;
    }

    /** Returns how one job sees those of the buffers that are there. */
    static Map<Operand, Tensor> views(Job job, Summation summation) {
        Map<Operand, Tensor> views = gradientParts(job, summation);
        views.putAll(BiasScreening.scratch(job));
        views.putAll(tableSums(job.problem()));
        views.put(Operand.TICKETS, tickets());

        views.put(Operand.QUERY_SUMS, querySums(job.problem()));
        return views;
    }

    /** Returns whether the splits follow the lengths from call to call, as decoding needs. */
    static boolean adaptsSplits(Job capacity) {
        return capacity.requested().splits() == 0
                && (capacity.fewQueries()
                        || capacity.problem().storage().pagedKeys()
                        || capacity.variant().has(Feature.MIXED_STEPS));
    }

    /** Returns how many partial results, each of one row and one split, there is room for. */
    static long partialRows(Job capacity, Tiling tiling) {
        long rows = capacity.problem().like(Slot.LSE).elements();
        long planned = tiling.splits() > 1 ? rows * tiling.splits() : 0;
        long mostSplits = MmaCost.mostSplits(capacity.problem().keyCapacity());
        if (!adaptsSplits(capacity) || mostSplits < 2) {
            return planned;
        }
        long enough = (long) SPLIT_ROWS_PER_MULTIPROCESSOR * capacity.device().multiprocessors();
        long decoding = (long) capacity.problem().batch() * capacity.problem().heads() * mostSplits;
        if (capacity.problem().batch() > 1 || capacity.isInvariant()) {
            enough = Math.max(enough, Math.min(decoding, mostPartialRows(capacity.problem())));
        }
        return Math.max(planned, Math.min(enough, Math.min(rows, enough) * mostSplits));
    }

    static long mostPartialRows(Problem problem) {
        return MOST_PARTIAL_BYTES / Partials.bytes(problem.valueSize());
    }

    /** Returns the rows that have a partial result for each split. */
    static long rows(Job job) {
        return partials(job, 1).elements() / partialWords(job.problem());
    }

    static Tensor tickets() {
        return words(1, 1, 1, Traffic.COUNTERS);
    }

    /** See {@link Partials} for the two ways to count the rows. */
    static Tensor partials(Job job, int splits) {
        Problem problem = job.problem();
        boolean bySequence = job.variant().has(Feature.MIXED_STEPS)
                && problem.batch() > 1
                && problem.batch() * problem.longestQuery() < problem.queryCapacity();
        return bySequence
                ? words(problem.batch(), problem.heads(), problem.longestQuery(), splits * partialWords(problem))
                : forEachRow(problem, splits * partialWords(problem));
    }

    static Tensor querySums(Problem problem) {
        Tensor q = problem.tensor(Slot.Q);
        long strips = QuerySums.strips(q.size(2), q.size(0) == 1 ? problem.batch() : 1);
        return words(q.size(0), q.size(1), strips, QuerySums.stripBytes(problem.headSize()) / Integer.BYTES);
    }

    /** Returns the table of the summary of a dense mask. */
    static Tensor summaryTable(Problem problem) {
        Tensor mask = problem.tensor(Slot.MASK);
        return words(
                mask.size(0),
                mask.size(1),
                Math.ceilDiv(mask.size(2), MaskSummary.BLOCK),
                Math.ceilDiv(mask.size(3), MaskSummary.BLOCK));
    }

    private static Map<Operand, Tensor> gradientParts(Job job, Summation summation) {
        Map<Operand, Tensor> shapes = new EnumMap<>(Operand.class);
        for (Gradient wanted : List.of(Gradient.Q, Gradient.K, Gradient.V)) {
            Operand gradient = Job.operand(Slot.of(wanted));
            if (job.problem().gradients().contains(wanted) && summation.parts(gradient) > 1) {
                Tensor like = job.problem().like(Slot.of(wanted));
                long floats = (long) summation.parts(gradient) * GradientParts.floats(job.variant(), gradient);
                shapes.put(GradientParts.holding(gradient), words(like.size(0), like.size(1), like.size(2), floats));
            }
        }
        return shapes;
    }

    private static Map<Operand, Tensor> tableSums(Problem problem) {
        return problem.gradients().contains(Gradient.TABLES)
                ? Map.of(
                        Operand.TABLE_SUMS,
                        Tensor.placeholder(DataType.INT64, 1, 1, ExactSums.PLANES, problem.trainedElements()))
                : Map.of();
    }

    private static long partialWords(Problem problem) {
        return Partials.bytes(problem.valueSize()) / Integer.BYTES;
    }

    private static Tensor forEachRow(Problem problem, long words) {
        Tensor q = problem.tensor(Slot.Q);
        return words(q.size(0), q.size(1), q.size(2), words);
    }

    private static Tensor words(long... shape) {
        return Tensor.placeholder(DataType.INT32, shape);
    }
}
