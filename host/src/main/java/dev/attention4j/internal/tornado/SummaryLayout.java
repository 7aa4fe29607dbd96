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
 * @param strides the steps in a table, by batch, head, query block and key block
 * @param directoryStrides the steps in the directory of regions, which only a summary from the host has
 */
record SummaryLayout(List<Integer> strides, int bitsStart, List<Integer> directoryStrides, int directoryStart) {
    private static final List<Integer> NO_STRIDES = List.of(0, 0, 0, 0);

    static final SummaryLayout NONE = new SummaryLayout(NO_STRIDES, 0, NO_STRIDES, 0);

    static SummaryLayout of(MaskSummary summary) {
        return new SummaryLayout(
                Arrays.stream(MaskRule.Axis.values()).map(summary::tableStride).toList(),
                0,
                Arrays.stream(MaskRule.Axis.values())
                        .map(summary::directoryStride)
                        .toList(),
                summary.directoryStart());
    }

    /** Returns the layout that the device's pass gives a dense mask: one table, and then the bits. */
    static SummaryLayout of(Tensor mask) {
        Tensor table = table(mask);
        List<Integer> strides =
                IntStream.range(0, 4).mapToObj(axis -> (int) table.stride(axis)).toList();
        return new SummaryLayout(strides, (int) table.elements(), NO_STRIDES, 0);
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
