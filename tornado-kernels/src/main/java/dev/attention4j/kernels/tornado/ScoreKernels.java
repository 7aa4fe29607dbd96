package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.common.TornadoFunctions;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/** The kernels that compute scores, as a task graph takes them. Each score program has its own copy of their classes. */
public interface ScoreKernels {
    /** A kernel with one leading argument, then the {@link Operands}, and then three more arrays. S is ShortArray. */
    interface Kernel<T, S>
            extends TornadoFunctions.Task20<
                    T,
                    Spec,
                    TileSpec,
                    IntArray,
                    IntArray,
                    IntArray,
                    IntArray,
                    FloatArray,
                    FloatArray,
                    IntArray,
                    FloatArray,
                    FloatArray,
                    S,
                    ByteArray,
                    FloatArray,
                    S,
                    ByteArray,
                    FloatArray,
                    FloatArray,
                    FloatArray> {}

    /** The same with one array after the operands. */
    interface SplitKernel<S>
            extends TornadoFunctions.Task18<
                    KernelContext,
                    Spec,
                    TileSpec,
                    IntArray,
                    IntArray,
                    IntArray,
                    IntArray,
                    FloatArray,
                    FloatArray,
                    IntArray,
                    FloatArray,
                    FloatArray,
                    S,
                    ByteArray,
                    FloatArray,
                    S,
                    ByteArray,
                    FloatArray> {}

    Kernel<RowCount, ShortArray> forwardByRows();

    Kernel<KernelContext, ShortArray> forward();

    SplitKernel<ShortArray> attendToSplit();

    Kernel<KernelContext, ShortArray> backward();

    Kernel<KernelContext, ShortArray> biasGradient();

    Kernel<KernelContext, ShortArray> tableGradient();
}
