package dev.attention4j.internal.problem;

import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.function.Scoring;
import dev.attention4j.internal.mask.MaskSummary;
import java.util.Optional;

/** Says whether a problem can run in the buffers and kernels that were prepared for another. */
public final class Capacity {
    private Capacity() {}

    /** Returns the problem with room for a longer summary of its mask, since each mask has its own length. */
    public static Problem of(Problem problem) {
        return problem.withRule(
                problem.rule().map(rule -> rule instanceof MaskSummary summary ? summary.withRoomToGrow() : rule));
    }

    /** Returns the length of the summary of a problem's mask, or 0 if it has none. */
    public static int summaryWords(Problem problem) {
        return problem.rule().orElse(null) instanceof MaskSummary summary ? summary.words().length : 0;
    }

    /** Throws {@link IllegalArgumentException} if there is an {@link #excess}. */
    public static void require(Problem problem, Problem capacity) {
        excess(problem, capacity).ifPresent(excess -> {
            throw new IllegalArgumentException("the call does not fit what was prepared: " + excess);
        });
    }

    /** Throws {@link IllegalArgumentException} if the summary of the mask is longer than the capacity's. */
    public static void requireSummaryFits(Problem problem, Problem capacity) {
        int words = summaryWords(problem);
        int room = summaryWords(capacity);
        Checks.require(
                words <= room,
                () -> "the summary of the mask has " + words + " words, but there is room for " + room + "; bind anew");
    }

    /** Returns the first way in which {@code problem} is not a smaller or equal case of {@code capacity}. */
    public static Optional<String> excess(Problem problem, Problem capacity) {
        if (problem.storage() != capacity.storage()
                || problem.isLatent() != capacity.isLatent()
                || problem.rule().isPresent() != capacity.rule().isPresent()
                || !problem.inputs().keySet().equals(capacity.inputs().keySet())) {
            return Optional.of("it has " + parts(problem) + ", not " + parts(capacity));
        }
        if (!problem.scoring().map(Scoring::program).equals(capacity.scoring().map(Scoring::program))) {
            return Optional.of(
                    "its functions have tables of other types, or its mask function is no longer evaluated in the same place");
        }
        if (problem.trainedElements() > capacity.trainedElements()) {
            return Optional.of("its trained tables have " + problem.trainedElements() + " elements, more than "
                    + capacity.trainedElements());
        }
        if (problem.batch() > capacity.batch()) {
            return Optional.of("it has " + problem.batch() + " sequences, more than " + capacity.batch());
        }
        long[] extent = problem.extent().toArray();
        return problem.inputs().keySet().stream()
                .filter(slot -> !fits(slot, problem, capacity.tensor(slot), extent))
                .findFirst()
                .map(slot -> "as [batch, heads, length, size], its " + slot + " is " + problem.tensor(slot)
                        + " where the prepared one is " + capacity.tensor(slot));
    }

    private static boolean fits(Slot slot, Problem problem, Tensor room, long[] extent) {
        Tensor tensor = problem.tensor(slot);
        boolean fits = tensor.type() == room.type();
        for (int axis = 0; axis < 4; axis++) {
            boolean mayShrink = switch (slot.axes()) {
                case QUERIES -> axis == 0 || axis == 2;
                case KEYS -> axis == 0 || (axis == 2 && !problem.storage().pagedKeys());
                // A broadcast axis stays one, and the others follow the lengths.
                case SCORES -> tensor.size(axis) >= extent[axis];
                case SCALES ->
                    axis == 3 || tensor.size(axis) == problem.tensor(Slot.K).size(axis);
                case HEADS -> axis == 0 && tensor.size(0) >= extent[0];
                case SEQUENCES, LENGTHS, TABLES -> true;
            };
            fits &= mayShrink ? tensor.size(axis) <= room.size(axis) : tensor.size(axis) == room.size(axis);
        }
        return fits;
    }

    private static String parts(Problem problem) {
        return problem.inputs().keySet()
                + (problem.rule().isPresent() ? " with a mask that is no tensor" : "")
                + (problem.storage().packedQueries() ? ", packed" : "")
                + (problem.isLatent() ? ", latent" : "");
    }
}
