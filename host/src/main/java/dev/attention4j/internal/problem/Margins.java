package dev.attention4j.internal.problem;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Copier;

/** The rows of an output that belong to no sequence: past the last offset, or past a sequence's keys. */
public final class Margins {
    private Margins() {}

    /** Writes zeros there, or −∞ in lse. */
    public static void fill(Problem problem, Slot slot, Tensor output) {
        if (slot.axes() == Slot.Axes.QUERIES && problem.storage().packedQueries()) {
            long used = problem.sequences().stream()
                    .mapToLong(Sequence::queryLength)
                    .sum();
            fillFrom(output, used, slot == Slot.LSE ? Float.NEGATIVE_INFINITY : 0);
        } else if (slot.axes() == Slot.Axes.KEYS && problem.storage().packedKeys()) {
            fillFrom(
                    output,
                    problem.sequences().stream().mapToLong(Sequence::keyLength).sum(),
                    0);
        } else if (slot.axes() == Slot.Axes.KEYS) {
            for (int batch = 0; batch < problem.batch(); batch++) {
                fillFrom(
                        output.slice(0, batch, batch + 1),
                        problem.sequence(batch).keyLength(),
                        0);
            }
        }
    }

    private static void fillFrom(Tensor output, long row, float value) {
        if (row < output.size(2)) {
            Copier.fill(output.slice(2, row, output.size(2)), value);
        }
    }
}
