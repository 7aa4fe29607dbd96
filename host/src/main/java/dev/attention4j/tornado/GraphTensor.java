package dev.attention4j.tornado;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** A TornadoVM array with a type and a row-major shape, which covers it exactly. */
@SuppressWarnings("exports") // TornadoVM is optional, so a module that uses this requires tornado.api itself.
public final class GraphTensor {
    final TornadoNativeArray array;
    private final Tensor tensor;

    private GraphTensor(TornadoNativeArray array, DataType type, long[] shape) {
        Tensor like = Tensor.placeholder(type, shape);
        Checks.require(
                like.elements() == array.getSize(),
                () -> like + " has " + like.elements() + " elements, but its array has " + array.getSize());
        this.array = array;
        tensor = Tensor.wrap(type, array.getSegment(), shape);
    }

    public static GraphTensor of(FloatArray array, long... shape) {
        return new GraphTensor(array, DataType.FLOAT32, shape);
    }

    /** Takes the bits of f16 or bf16 elements. */
    public static GraphTensor of(ShortArray array, DataType type, long... shape) {
        Checks.require(
                type == DataType.FLOAT16 || type == DataType.BFLOAT16,
                () -> "a ShortArray holds f16 or bf16, not " + type);
        return new GraphTensor(array, type, shape);
    }

    /** Returns a view of the array's memory on the host, to fill it or to read it. */
    public Tensor onHost() {
        return tensor;
    }
}
