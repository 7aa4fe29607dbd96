package dev.attention4j.internal.tornado;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/**
 * A tensor as kernels take it: in an array of floats or in one of shorts, with a dummy for the other.
 *
 * @param view the elements of the one in use, on the host, in the engines' four dimensions
 */
public record ArrayTensor(FloatArray floats, ShortArray shorts, Tensor view) {
    /** Allocates a row-major buffer of a float type. */
    public static ArrayTensor like(Tensor like, HostArrays arrays) {
        boolean wide = like.type() == DataType.FLOAT32;
        FloatArray floats = arrays.floats(wide ? like.elements() : 0);
        ShortArray shorts = arrays.shorts(wide ? 0 : like.elements());
        return new ArrayTensor(
                floats,
                shorts,
                Tensor.wrap(like.type(), wide ? floats.getSegment() : shorts.getSegment(), like.shape()));
    }

    public TornadoNativeArray used() {
        return view.type() == DataType.FLOAT32 ? floats : shorts;
    }

    TornadoNativeArray dummy() {
        return view.type() == DataType.FLOAT32 ? shorts : floats;
    }
}
