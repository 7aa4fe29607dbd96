package dev.attention4j.internal.tensorcore;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Summary;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.screening.BoundRows;
import dev.attention4j.kernels.screening.HideBlocks;
import dev.attention4j.kernels.screening.ScanBias;
import dev.attention4j.kernels.support.Fill;
import java.util.List;
import java.util.Map;

/**
 * Skips the tiles that a bias hides, and does not read it where it is zero, as in a mask of floats. The bias may change
 * between calls, so each pass looks at it anew.
 */
final class BiasScreening {
    /** Looking reads the bias once, and q, k and v too, which only long sequences and several heads repay. */
    private static final int FEWEST_HEADS = 4;

    private static final int SHORTEST = 256;
    private static final double FEWEST_SCORES_PER_MULTIPROCESSOR = 0x1p19;

    /** A bias of the keys alone is far smaller than its summary. */
    private static final int MOST_BLOCKS = 1 << 23;

    private BiasScreening() {}

    /** Returns whether the kernels can do it. Slopes, functions and totals would bring weights that the bias does not show. */
    static boolean applies(Problem problem) {
        return problem.has(Slot.BIAS)
                && problem.tensor(Slot.BIAS).size(1) == 1
                && !problem.isMasked()
                && !problem.settings().batchInvariant()
                && !Elements.isQuantized(problem.keyType())
                && !problem.has(Slot.ALIBI_SLOPES)
                && problem.scoring().stream()
                        .allMatch(it -> it.score().isEmpty() && it.visible().isEmpty())
                && !problem.has(Slot.TOTAL_LSE)
                && !problem.storage().pagedKeys()
                && !problem.storage().packedQueries();
    }

    static boolean pays(Problem problem, CudaDevice device) {
        double scores = (double) problem.batch() * problem.heads() * problem.longestQuery() * problem.longestKey();
        double blocks = (double) problem.batch()
                * problem.queryCapacity()
                * problem.keyCapacity()
                / Summary.BLOCK
                / Summary.BLOCK;
        return problem.heads() >= FEWEST_HEADS
                && Math.min(problem.longestQuery(), problem.longestKey()) >= SHORTEST
                && scores >= FEWEST_SCORES_PER_MULTIPROCESSOR * device.multiprocessors()
                && blocks <= MOST_BLOCKS;
    }

    static Map<Operand, Tensor> scratch(Job job) {
        if (!job.variant().has(Feature.SCREENED_BIAS)) {
            return Map.of();
        }
        Problem problem = job.problem();
        long down = Math.ceilDiv(problem.queryCapacity(), Summary.BLOCK);
        long across = Math.ceilDiv(problem.keyCapacity(), Summary.BLOCK);
        return Map.of(
                Operand.BIAS_SUMMARY, Tensor.placeholder(DataType.INT32, problem.batch(), 1, down, across),
                Operand.BIAS_PEAKS, Tensor.placeholder(DataType.FLOAT32, problem.batch(), 1, down, across + 1),
                Operand.BOUNDS, Tensor.placeholder(DataType.FLOAT32, 1, 1, 1, BoundRows.WORDS));
    }

    /** Returns the kernels that come before a pass. */
    static List<Launch> launches(Job job, Arguments arguments) {
        if (!job.variant().has(Feature.SCREENED_BIAS)) {
            return List.of();
        }
        Problem problem = job.problem();
        Arguments zeros = new Arguments()
                .set(Operand.TARGET, arguments.address(Operand.BOUNDS))
                .setAxis(Operand.TARGET, Operand.ROW, 1, 0)
                .setAxis(Operand.TARGET, Operand.COLUMN, BoundRows.WORDS, Float.BYTES);
        var rows = new Grid(problem.batch(), 1, Math.ceilDiv(problem.longestQuery(), Summary.BLOCK), 1);
        long longest = Math.max(problem.longestQuery(), problem.keyCapacity());
        return List.of(
                Launch.of(new Fill(Float.BYTES), new Grid(1, 1, 1, 1), zeros),
                Launch.of(new ScanBias(job.variant()), rows, arguments),
                Launch.of(
                        new BoundRows(job.variant()),
                        new Grid(problem.batch(), problem.heads(), Math.ceilDiv(longest, BoundRows.ROWS), 1),
                        arguments),
                Launch.of(new HideBlocks(job.variant()), rows, arguments));
    }
}
