package dev.attention4j.internal.problem;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Copier;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;

/** The rows of an output that belong to no sequence: past the last offset, or past a sequence's keys. */
public final class Margins {
    private Margins() {}

    /** Writes their {@link #value} there. */
    public static void fill(Problem problem, Slot slot, Tensor output) {
        List<Tensor> margins = of(problem, slot, output);
        for (int n = 0; n < margins.size(); n++) {
            Copier.fill(margins.get(n), value(slot));
        }
    }

    /** Returns zero, or −∞ for lse. */
    public static float value(Slot slot) {
        return slot == Slot.LSE ? Float.NEGATIVE_INFINITY : 0;
    }

    /** Returns views of those rows; none is empty. Where only a card knows the lengths, any row may be one. */
    public static List<Tensor> of(Problem problem, Slot slot, Tensor output) {
        if (slot.axes() == Slot.Axes.QUERIES && problem.storage().packedQueries()) {
            return from(output, problem.has(Slot.Q_OFFSETS) ? 0 : total(problem, Sequence::queryLength));
        }
        if (slot.axes() != Slot.Axes.KEYS) {
            return List.of();
        }
        if (problem.has(Slot.KV_OFFSETS) || problem.has(Slot.KV_LENGTHS)) {
            return from(output, 0);
        }
        if (problem.storage().packedKeys()) {
            return from(output, total(problem, Sequence::keyLength));
        }
        return IntStream.range(0, problem.batch())
                .filter(batch -> problem.sequence(batch).keyLength() < output.size(2))
                .mapToObj(batch -> output.slice(0, batch, batch + 1)
                        .slice(2, problem.sequence(batch).keyLength(), output.size(2)))
                .toList();
    }

    private static long total(Problem problem, ToLongFunction<Sequence> length) {
        long total = 0;
        for (int batch = 0; batch < problem.batch(); batch++) {
            total += length.applyAsLong(problem.sequence(batch));
        }
        return total;
    }

    private static List<Tensor> from(Tensor output, long row) {
        return row < output.size(2) ? List.of(output.slice(2, row, output.size(2))) : List.of();
    }
}
