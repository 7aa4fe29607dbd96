package dev.attention4j.cli.check;

import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.check.Finding;
import dev.attention4j.internal.check.Judge;
import dev.attention4j.internal.plan.Chunk;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A check that is quick at any size. It holds a few rows of the first, the middle and the last head against the
 * reference, and the keys' gradients of the last key head against the reference or, if that is long, by {@link Balance}.
 */
public final class SpotCheck {
    private static final int ROWS = 4;

    /** The reference takes a fraction of a second for this many scores times their head size. */
    private static final double FEW_PRODUCTS = 1 << 23;

    private SpotCheck() {}

    /**
     * Returns the worst element of each sample.
     *
     * @param problem one whose mask, if it has one, is dense
     */
    public static List<Finding> of(Problem problem, Map<Slot, Tensor> outputs) {
        int lastBatch = problem.batch() - 1;
        int lastHead = problem.heads() - 1;
        List<Finding> findings = new ArrayList<>();
        findings.addAll(rows(head(problem, 0, 0), 0, outputs));
        findings.addAll(rows(head(problem, lastBatch / 2, lastHead / 2), 0.5, outputs));
        findings.addAll(rows(head(problem, lastBatch, lastHead), 1, outputs));
        if (outputs.containsKey(Slot.DK)) {
            Chunk group = head(problem.withGradients(Set.of(Gradient.K, Gradient.V)), lastBatch, lastHead)
                    .withHeads(new Range(problem.heads() - problem.group(), problem.heads()));
            findings.addAll(
                    products(group.problem()) <= FEW_PRODUCTS
                            ? judge(group, outputs, Slot.DK, Slot.DV)
                            : Balance.of(group, outputs));
        }
        return findings;
    }

    /** Returns the multiplications that the scores take. */
    public static double products(Problem problem) {
        return (double) problem.batch()
                * problem.heads()
                * problem.longestQuery()
                * problem.longestKey()
                * problem.headSize();
    }

    private static Chunk head(Problem problem, int batch, int head) {
        return Chunk.all(problem).withBatches(new Range(batch, batch + 1)).withHeads(new Range(head, head + 1));
    }

    /** Judges the rows that lie this share of the way through a head. */
    private static List<Finding> rows(Chunk head, double share, Map<Slot, Tensor> outputs) {
        long length = head.problem().longestQuery();
        long first = Math.round(share * Math.max(0, length - ROWS));
        Problem whole = head.whole().withGradients(outputs.containsKey(Slot.DQ) ? Set.of(Gradient.Q) : Set.of());
        var rows = new Chunk(whole, head.batches(), head.heads(), new Range(first, first + ROWS).within(length));
        return judge(rows, outputs, Slot.OUT, Slot.LSE, Slot.DQ);
    }

    private static List<Finding> judge(Chunk chunk, Map<Slot, Tensor> outputs, Slot... slots) {
        Map<Slot, Tensor> parts = new EnumMap<>(outputs);
        parts.keySet().retainAll(List.of(slots));
        parts.replaceAll(chunk::view);
        return new Judge(chunk.problem()).judge(parts);
    }
}
