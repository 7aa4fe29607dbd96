package dev.attention4j.internal.tornado;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/**
 * A tensor in a TornadoVM array, which is a FloatArray if its type is f32.
 *
 * @param view its elements on the host, in the engines' four dimensions
 */
public record ArrayTensor(TornadoNativeArray array, Tensor view) {
    /** Allocates a row-major buffer of a float type, or of 8 bits. */
    public static ArrayTensor like(Tensor like, HostArrays arrays) {
        int width = like.type().bytes();
        TornadoNativeArray array = width == Float.BYTES
                ? arrays.floats(like.elements())
                : width == Short.BYTES ? arrays.shorts(like.elements()) : arrays.bytes(like.elements());
        return new ArrayTensor(array, Tensor.wrap(like.type(), array.getSegment(), like.shape()));
    }

    /** Allocates row-major floats of a shape. */
    public static ArrayTensor floats(Tensor like, HostArrays arrays) {
        return like(Tensor.placeholder(DataType.FLOAT32, like.shape()), arrays);
    }

    /** Returns the index of its first element in the array. */
    public long start() {
        return (view.memory().address() + view.origin() - array.getSegment().address())
                / view.type().bytes();
    }
}
