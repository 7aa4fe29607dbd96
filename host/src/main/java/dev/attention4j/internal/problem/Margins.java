package dev.attention4j.internal.problem;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Copier;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The rows of an output that belong to no sequence: past the last offset, or past a sequence's keys. */
public final class Margins {
    private Margins() {}

    /** Writes their {@link #value} there. */
    public static void fill(Problem problem, Slot slot, Tensor output) {
        of(problem, slot, output).forEach(margin -> Copier.fill(margin, value(slot)));
    }

    /** Returns zero, or −∞ for lse. */
    public static float value(Slot slot) {
        return slot == Slot.LSE ? Float.NEGATIVE_INFINITY : 0;
    }

    /** Returns views of those rows; none is empty. */
    public static List<Tensor> of(Problem problem, Slot slot, Tensor output) {
        Stream<Tensor> margins = Stream.of();
        if (slot.axes() == Slot.Axes.QUERIES && problem.storage().packedQueries()) {
            margins = from(
                    output,
                    problem.sequences().stream()
                            .mapToLong(Sequence::queryLength)
                            .sum());
        } else if (slot.axes() == Slot.Axes.KEYS && problem.storage().packedKeys()) {
            margins = from(
                    output,
                    problem.sequences().stream().mapToLong(Sequence::keyLength).sum());
        } else if (slot.axes() == Slot.Axes.KEYS) {
            margins = IntStream.range(0, problem.batch())
                    .boxed()
                    .flatMap(batch -> from(
                            output.slice(0, batch, batch + 1),
                            problem.sequence(batch).keyLength()));
        }
        return margins.toList();
    }

    private static Stream<Tensor> from(Tensor output, long row) {
        return row < output.size(2) ? Stream.of(output.slice(2, row, output.size(2))) : Stream.of();
    }
}
