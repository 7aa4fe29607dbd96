package dev.attention4j.internal.tornado;

import dev.attention4j.Tensor;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** Keys or values as kernels take them: in an array of floats or in one of 16 bits, with a dummy for the other. */
record KeyArrays(ArrayTensor tensor, FloatArray floats, TornadoNativeArray narrow) {
    static KeyArrays of(ArrayTensor tensor, HostArrays arrays) {
        return tensor.array() instanceof FloatArray floats
                ? new KeyArrays(tensor, floats, arrays.shorts(0))
                : new KeyArrays(tensor, arrays.floats(0), tensor.array());
    }

    /**
     * Passes any array of 16 bits for a kernel's ShortArray. TornadoVM gives a kernel only an address, and the type
     * variable keeps Java from checking. Kernels that name HalfFloatArray would not compile where OpenCL has no half.
     */
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    static <S> S asShorts(TornadoNativeArray array) {
        return (S) array;
    }

    Tensor view() {
        return tensor.view();
    }
}
