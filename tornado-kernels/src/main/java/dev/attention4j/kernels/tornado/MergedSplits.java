package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;

/**
 * The result of the splits that one work group has walked through. It merges them as {@link SplitForward#mergeSplits}
 * would, so the bits are the same as if each had had a work group of its own.
 */
final class MergedSplits {
    private final RowSoftmax state = new RowSoftmax();
    private final OutputSlices totals;

    MergedSplits(int slices) {
        totals = new OutputSlices(slices);
    }

    /** Takes over the result of a split, and leaves the softmax and the output empty for the next. */
    void absorb(KernelContext context, float[] exchange, TileSoftmax softmax, OutputSlices outputs, int gap) {
        softmax.total(context, exchange);
        softmax.announce(context, exchange, state.merge(softmax.state.maximum, softmax.state.sum));
        Vec8 rises = new Vec8();
        rises.load(exchange, 0, gap);
        for (int slice = 0; slice < outputs.count; slice++) {
            Vec8 total = totals.current;
            Vec8 output = outputs.current;
            total.x0 = RowSoftmax.merged(total.x0, output.x0, rises.x0);
            total.x1 = RowSoftmax.merged(total.x1, output.x1, rises.x1);
            total.x2 = RowSoftmax.merged(total.x2, output.x2, rises.x2);
            total.x3 = RowSoftmax.merged(total.x3, output.x3, rises.x3);
            total.x4 = RowSoftmax.merged(total.x4, output.x4, rises.x4);
            total.x5 = RowSoftmax.merged(total.x5, output.x5, rises.x5);
            total.x6 = RowSoftmax.merged(total.x6, output.x6, rises.x6);
            total.x7 = RowSoftmax.merged(total.x7, output.x7, rises.x7);
            output.copy(new Vec8());
            totals.rotate();
            outputs.rotate();
        }
        softmax.state.copy(new RowSoftmax());
    }

    /** Gives the result of all splits back. */
    void finish(TileSoftmax softmax, OutputSlices outputs) {
        softmax.state.copy(state);
        outputs.swap(totals);
    }
}
