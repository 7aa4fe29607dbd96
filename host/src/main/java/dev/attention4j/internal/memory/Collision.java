package dev.attention4j.internal.memory;

import dev.attention4j.Tensor;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Decides whether two strided tensors share a byte: whether some steps along the axes of one, less some along those of
 * the other, add up to the gap between them. The longest strides go first, which leaves few choices for the rest.
 */
final class Collision {
    /** A step in bytes, which may be taken from {@code least} to {@code most} times. */
    private record Term(long step, long least, long most) {}

    private final List<Term> terms;

    private Collision(List<Term> terms) {
        this.terms = terms;
    }

    /** @param gap the bytes from the lowest of one to the lowest of the other */
    static boolean of(Tensor one, Tensor other, long gap) {
        Map<Long, Term> byStep = new HashMap<>();
        addAxes(one, 1, byStep);
        addAxes(other, -1, byStep);
        return new Collision(byStep.values().stream()
                        .sorted(Comparator.comparingLong(Term::step).reversed())
                        .toList())
                .reaches(0, gap);
    }

    private static void addAxes(Tensor tensor, int sign, Map<Long, Term> byStep) {
        int bytes = tensor.type().bytes();
        for (int axis = -1; axis < tensor.rank(); axis++) {
            // The bytes of an element are one more axis.
            long step = axis < 0 ? 1 : Math.abs(tensor.stride(axis)) * bytes;
            long count = sign * ((axis < 0 ? bytes : tensor.size(axis)) - 1);
            if (step > 0) {
                byStep.merge(
                        step,
                        new Term(step, Math.min(0, count), Math.max(0, count)),
                        (a, b) -> new Term(step, a.least + b.least, a.most + b.most));
            }
        }
    }

    private boolean reaches(int first, long gap) {
        if (first == terms.size()) {
            return gap == 0;
        }
        long lowest = 0;
        long highest = 0;
        long step = terms.get(first).step;
        for (Term later : terms.subList(first + 1, terms.size())) {
            lowest += later.least * later.step;
            highest += later.most * later.step;
        }
        long most = Math.min(terms.get(first).most, Math.floorDiv(gap - lowest, step));
        for (long n = Math.max(terms.get(first).least, Math.ceilDiv(gap - highest, step)); n <= most; n++) {
            if (reaches(first + 1, gap - n * step)) {
                return true;
            }
        }
        return false;
    }
}
