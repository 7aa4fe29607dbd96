package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/** The kernels of the class loader that defined this class. */
public final class EntryPoints implements ScoreKernels {
    public EntryPoints() {}

    @Override
    public Kernel<RowCount, ShortArray> forwardByRows() {
        return RowForward::forwardByRows;
    }

    @Override
    public Kernel<KernelContext, ShortArray> forward() {
        return TiledForward::forward;
    }

    @Override
    public SplitKernel<ShortArray> attendToSplit() {
        return SplitForward::attendToSplit;
    }

    @Override
    public Kernel<KernelContext, ShortArray> backward() {
        return TiledBackward::backward;
    }

    @Override
    public Kernel<KernelContext, ShortArray> biasGradient() {
        return BiasBackward::biasGradient;
    }

    @Override
    public Kernel<KernelContext, ShortArray> tableGradient() {
        return TableBackward::tableGradient;
    }
}
