package dev.attention4j.internal.cpu;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import java.util.List;

/**
 * What one part of the rows adds to the tables' gradient, in float64. The parts depend on the problem alone and are
 * added in their order, so the bits do not depend on the threads.
 */
final class TableSums {
    /** The rows in a block. A part takes every so-manyth. */
    static final int BLOCK_M = 128;

    /** Prime, so that a part does not get the same block of every head. */
    private static final int MOST_PARTS = 251;

    /** The most sums of all parts together, unless one alone has more: 64 MB. */
    private static final int MOST_SUMS = 1 << 23;

    private final double[] sums;

    TableSums(int elements) {
        sums = new double[elements];
    }

    static int parts(Problem problem) {
        long fitting = MOST_SUMS / Math.max(1, problem.trainedElements());
        return Math.clamp(Math.min(fitting, Blocks.count(problem, BLOCK_M)), 1, MOST_PARTS);
    }

    static void store(List<TableSums> parts, Tensor target) {
        for (int element = 0; element < target.size(3); element++) {
            double total = 0;
            for (TableSums part : parts) {
                total += part.sums[element];
            }
            Elements.put(target, 0, 0, 0, element, (float) total);
        }
    }

    /** Adds one term for a strip's rows in use. A hidden pair's gradient is zero, and its partial may be NaN. */
    void add(Strip strip, Lines gradients, float[] indices, float[] partials) {
        float[] values = gradients.values();
        for (int key = 0, rows = strip.count(); key < gradients.keys(); key++) {
            for (int at = key * gradients.width(), end = at + rows; at < end; at++) {
                if (values[at] != 0) {
                    sums[Float.floatToRawIntBits(indices[at])] += values[at] * partials[at];
                }
            }
        }
    }
}
