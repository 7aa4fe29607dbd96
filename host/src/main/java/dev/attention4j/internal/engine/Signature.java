package dev.attention4j.internal.engine;

import dev.attention4j.Tensor;
import dev.attention4j.internal.function.Scoring;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What tells one problem from another, for some purpose, without holding on to its tensors. */
public final class Signature {
    private static final int NUMBERS_PER_TENSOR = 11;

    private final long[] numbers;
    private final List<Object> others;
    private final int hash;

    private Signature(Problem problem, Map<Slot, Tensor> results, boolean placed, Object... more) {
        numbers = new long[(problem.inputs().size() + results.size()) * NUMBERS_PER_TENSOR];
        add(results, placed, add(problem.inputs(), placed, 0));
        others = List.of(
                problem.storage(),
                problem.sequences(),
                problem.settings(),
                problem.isMasked(),
                problem.scoring().map(Scoring::program),
                List.of(more));
        hash = 31 * Arrays.hashCode(numbers) + problem.sequences().hashCode();
    }

    /** Returns what planning sees, but for what a mask that is no tensor holds. */
    public static Signature ofShapes(Problem problem, Object... more) {
        return new Signature(problem, Map.of(), false, problem.dropout().isOn(), List.of(more));
    }

    /** Returns what the arguments of kernels depend on, with the same exception. */
    public static Signature ofOperands(Problem problem, Map<Slot, Tensor> results, Set<Pass> passes) {
        return new Signature(
                problem,
                results,
                true,
                problem.dropout(),
                passes,
                problem.scoring().map(Scoring::arguments));
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Signature that && Arrays.equals(numbers, that.numbers) && others.equals(that.others);
    }

    @Override
    public int hashCode() {
        return hash;
    }

    @SuppressWarnings("EnumOrdinal") // Never stored.
    private int add(Map<Slot, Tensor> tensors, boolean placed, int start) {
        int at = start;
        for (var entry : tensors.entrySet()) {
            Tensor tensor = entry.getValue();
            numbers[at++] = entry.getKey().ordinal();
            numbers[at++] = tensor.type().ordinal();
            numbers[at++] = placed ? tensor.origin() : 0;
            for (int axis = 0; axis < 4; axis++) {
                numbers[at++] = tensor.size(axis);
                numbers[at++] = placed ? tensor.stride(axis) : 0;
            }
        }
        return at;
    }
}
