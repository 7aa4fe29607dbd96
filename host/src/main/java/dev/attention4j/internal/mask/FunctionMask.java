package dev.attention4j.internal.mask;

import dev.attention4j.Coverage;
import dev.attention4j.VisibleFunction;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.function.MaskBounds;
import dev.attention4j.internal.function.Op;
import dev.attention4j.internal.function.ReadVisible;
import dev.attention4j.internal.function.UserFunction;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.Supplier;

/** A mask function as a rule: intervals decide the blocks that they can, and the function itself the pairs of the others. */
public final class FunctionMask implements MaskRule {
    /** Says that the function threw at a pair that no mask hides. */
    public static final class FailureException extends IllegalArgumentException {
        private static final long serialVersionUID = 1;

        FailureException(String message, RuntimeException cause) {
            super(message, cause);
        }
    }

    private record Summarized(MaskBounds bounds, List<Object> problem, MaskSummary summary) {}

    /** The last summary of each function that is still in use, since the layers of a model all ask for the same one. */
    private static final Map<UserFunction, Summarized> LAST = Collections.synchronizedMap(new WeakHashMap<>());

    private final ReadVisible function;
    private final MaskBounds bounds;
    private final List<Long> offsets;
    private final boolean offsetsDiffer;
    private final boolean alongDiagonals;

    /** @param offsets the position of the first query of each sequence, of which there is at least one */
    public FunctionMask(ReadVisible function, List<Long> offsets, Extent extent) {
        this.function = function;
        this.offsets = offsets;
        bounds = new MaskBounds(function.function());
        var positions = new Range(Collections.min(offsets), Collections.max(offsets) + extent.queries());
        offsetsDiffer = positions.length() > extent.queries();
        alongDiagonals = bounds.isAlongDiagonals(
                new Range(0, extent.batch()), new Range(0, extent.heads()), positions, new Range(0, extent.keys()));
    }

    /** Returns the summary for one problem; the last one, if neither the problem nor what the function reads has changed. */
    MaskSummary summarize(Extent extent, List<Scope.Window> windows, Supplier<MaskSummary> anew) {
        List<Object> problem = List.of(extent, windows, offsets);
        Summarized last = LAST.get(function.function());
        if (last == null || !last.problem.equals(problem) || !last.bounds.isSame(bounds)) {
            last = new Summarized(bounds, problem, anew.get());
            LAST.put(function.function(), last);
        }
        return last.summary;
    }

    @Override
    public boolean allows(int batch, int head, int query, int key) {
        return bits(new Block(batch, head, query, 1, key, 1), 0, 1) != 0;
    }

    /** One that may fail claims queries and keys, so as to be asked only about pairs in scope. */
    @Override
    public boolean dependsOn(Axis axis) {
        return switch (axis) {
            case BATCH -> bounds.dependsOn(Op.BATCH) || (offsetsDiffer && bounds.dependsOn(Op.POSITION));
            case HEAD -> bounds.dependsOn(Op.HEAD);
            case QUERY -> bounds.dependsOn(Op.POSITION) || bounds.mayFail();
            case KEY -> bounds.dependsOn(Op.KEY) || bounds.mayFail();
        };
    }

    @Override
    public void check(Extent extent) {}

    @Override
    public Coverage coverage(Block block) {
        long first = offsets.get(block.batch()) + block.firstQuery();
        return bounds.coverage(
                block.batch(),
                block.head(),
                new Range(first, first + block.queries()),
                new Range(block.firstKey(), block.lastKey() + 1));
    }

    @Override
    public long bits(Block block, int row, long wanted) {
        VisibleFunction given = function.given();
        int position = (int) (offsets.get(block.batch()) + block.firstQuery() + row);
        long bits = 0;
        int n = 0;
        try {
            for (; n < block.keys(); n++) {
                boolean isShown = (wanted >>> n & 1) != 0
                        && given.test(block.batch(), block.head(), position, (int) block.firstKey() + n);
                bits |= isShown ? 1L << n : 0;
            }
        } catch (IndexOutOfBoundsException | ArithmeticException e) {
            throw new FailureException(
                    "the mask function reads outside a table, or divides by zero, at b=" + block.batch() + ", h="
                            + block.head() + ", p=" + position + ", j=" + (block.firstKey() + n) + ": "
                            + e.getMessage(),
                    e);
        }
        return bits;
    }

    @Override
    public boolean isAlongDiagonals() {
        return alongDiagonals;
    }

    @Override
    public boolean isShareable() {
        return function.function().isShareable();
    }
}
