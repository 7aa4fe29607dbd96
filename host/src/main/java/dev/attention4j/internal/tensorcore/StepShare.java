package dev.attention4j.internal.tensorcore;

import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.problem.Storage;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.ptx.Fragment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongUnaryOperator;

/**
 * The sequences of a step that one kernel of forward takes. Where prompts and single tokens come together, those that decode get the
 * kernel of decode, with its packed heads and split keys, and the others that of prefill. Each kernel passes over the
 * sequences whose number of queries lies outside its range, so the card may be alone in knowing those numbers.
 *
 * @param job has no length in the other sequences
 */
record StepShare(Job job, long fewestQueries, long mostQueries) {
    /** Returns whether packed queries meet keys that were there before them. */
    static boolean isPossible(Problem problem) {
        return problem.storage().packedQueries()
                && problem.storage() != Storage.PACKED
                && problem.gradients().isEmpty();
    }

    /** Returns the whole job, or else the share of prefill and then that of decode. */
    static List<StepShare> shares(Job job) {
        Problem problem = job.problem();
        // Without the lengths, a tile of one strip serves the single tokens best.
        boolean unknown = problem.has(Slot.Q_OFFSETS);
        long few = Math.max(1, (unknown ? Fragment.SIZE : Job.FEW_ROWS) / problem.group());
        boolean someDecode =
                unknown || problem.sequences().stream().anyMatch(s -> s.queryLength() > 0 && s.queryLength() <= few);
        if (!isPossible(problem)
                || job.fewQueries()
                || problem.longestQuery() <= few
                || problem.batch() < 2
                || !someDecode) {
            return List.of(new StepShare(job, 0, SequenceInfo.LENGTH_LIMIT));
        }
        return List.of(
                new StepShare(
                        part(job, false, length -> length > few ? length : 0), few + 1, SequenceInfo.LENGTH_LIMIT),
                new StepShare(part(job, true, length -> length <= few ? length : unknown ? few : 0), 0, few));
    }

    private static Job part(Job job, boolean decodes, LongUnaryOperator queries) {
        List<Sequence> sequences = new ArrayList<>();
        for (Sequence whole : job.problem().sequences()) {
            long length = queries.applyAsLong(whole.queryLength());
            // Grids reach as far as the sequences end.
            long start = whole.queryStart() + whole.queryLength() - length;
            sequences.add(
                    new Sequence(start, length, whole.keyStart(), length > 0 ? whole.keyLength() : 0, whole.offset()));
        }
        return job.withSequences(sequences, decodes);
    }
}
