package dev.attention4j.cli.bench;

import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.mask.MaskRule;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * What forward has to do for a problem, counted from its lengths, its band and its mask.
 *
 * @param rowBytes those of q and out, and of the keys and values within the band
 */
record Effort(double flops, double rowBytes, double maskBytes, double biasBytes) {
    static Effort of(Problem problem) {
        double scores = visibleScores(problem);
        double rowBytes = problem.sequences().stream()
                .mapToDouble(sequence -> rowBytes(problem, sequence))
                .sum();
        double columns = (double) problem.headSize() + problem.valueSize();
        return new Effort(2 * scores * columns, rowBytes, bytes(problem, Slot.MASK), bytes(problem, Slot.BIAS));
    }

    static double visibleScores(Problem problem) {
        Problem summarized = problem.summarized();
        return IntStream.range(0, problem.batch())
                .mapToDouble(batch -> visibleScores(summarized, batch))
                .sum();
    }

    private static double rowBytes(Problem problem, Sequence sequence) {
        Range seen = problem.band().keysSeenBy(sequence, new Range(0, sequence.queryLength()));
        double columns = (double) problem.headSize() + problem.valueSize();
        double keyColumns = problem.isLatent() ? problem.headSize() : columns;
        return columns
                        * problem.heads()
                        * (double) sequence.queryLength()
                        * problem.type().bytes()
                + keyColumns
                        * problem.keyHeads()
                        * (double) seen.length()
                        * problem.keyType().bytes();
    }

    private static double visibleScores(Problem problem, int batch) {
        Optional<MaskSummary> mask = problem.summary();
        int distinctHeads = mask.filter(it -> it.dependsOn(MaskRule.Axis.HEAD)).isPresent() ? problem.heads() : 1;
        Sequence sequence = problem.sequence(batch);
        long visible = LongStream.range(0, distinctHeads * sequence.queryLength())
                .map(row -> {
                    long query = row / distinctHeads;
                    Range seen = problem.band().keysSeenBy(sequence, new Range(query, query + 1));
                    return mask.isEmpty()
                            ? seen.length()
                            : shown(mask.get(), batch, (int) (row % distinctHeads), query, seen);
                })
                .sum();
        return (double) visible * problem.heads() / distinctHeads;
    }

    private static long shown(MaskSummary mask, int batch, int head, long query, Range keys) {
        long shown = 0;
        for (long key = keys.from(), end; key < keys.to(); key = end) {
            end = Math.min(keys.to(), (key / MaskSummary.BLOCK + 1) * MaskSummary.BLOCK);
            long fromKeyOn = mask.blockRow(batch, head, query, key) >>> (key % MaskSummary.BLOCK);
            shown += Long.bitCount(fromKeyOn << (Long.SIZE - (end - key)));
        }
        return shown;
    }

    private static double bytes(Problem problem, Slot slot) {
        Tensor tensor = problem.tensor(slot);
        return problem.has(slot) ? (double) tensor.elements() * tensor.type().bytes() : 0;
    }
}
