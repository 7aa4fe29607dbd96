package dev.attention4j.internal.tornado;

import dev.attention4j.Tensor;
import java.util.Optional;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/**
 * Keys or values as kernels take them: in the array of their width, with dummies for the others. A task has too few
 * arguments for more, so the scales of bytes take the place of the floats.
 */
record KeyArrays(ArrayTensor tensor, FloatArray floats, TornadoNativeArray narrow, ByteArray bytes) {
    static KeyArrays of(ArrayTensor tensor, Optional<ArrayTensor> scales, HostArrays arrays) {
        TornadoNativeArray array = tensor.array();
        return new KeyArrays(
                tensor,
                scales.orElse(tensor).array() instanceof FloatArray floats ? floats : arrays.floats(0),
                tensor.view().type().bytes() == Short.BYTES ? array : arrays.shorts(0),
                array instanceof ByteArray bytes ? bytes : arrays.bytes(0));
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

    Stream<TornadoNativeArray> arrays() {
        return Stream.of(floats, narrow, bytes);
    }
}
