package dev.attention4j.internal.tornado;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.mask.MaskRule;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Where things are in the summary of a mask that is on the device.
 *
 * @param strides the steps in its table, by batch, head, query block and key block
 */
record SummaryLayout(List<Integer> strides, int bitsStart) {
    static final SummaryLayout NONE = new SummaryLayout(List.of(0, 0, 0, 0), 0);

    static SummaryLayout of(MaskSummary summary) {
        return new SummaryLayout(
                Arrays.stream(MaskRule.Axis.values()).map(summary::stride).toList(), summary.bitsStart());
    }

    /** Returns the layout that the device's pass gives a dense mask. */
    static SummaryLayout of(Tensor mask) {
        Tensor table = table(mask);
        return new SummaryLayout(
                IntStream.range(0, 4).mapToObj(axis -> (int) table.stride(axis)).toList(), (int) table.elements());
    }

    /** Returns the ints of the summary that a problem's mask, of either kind, may need. */
    static long ints(Problem problem) {
        if (problem.has(Slot.MASK)) {
            long blocks = table(problem.tensor(Slot.MASK)).elements();
            return blocks + (2 + blocks) * MaskSummary.BLOCK_WORDS;
        }
        return problem.summary().map(summary -> summary.words().length).orElse(0);
    }

    static Tensor table(Tensor mask) {
        return Tensor.placeholder(
                DataType.INT32,
                mask.size(0),
                mask.size(1),
                Math.ceilDiv(mask.size(2), MaskSummary.BLOCK),
                Math.ceilDiv(mask.size(3), MaskSummary.BLOCK));
    }
}
