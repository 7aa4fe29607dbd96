package dev.attention4j.tornado;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.memory.Elements;
import java.util.function.UnaryOperator;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** A tensor in a TornadoVM array: all of it in row-major order, or a {@linkplain #view view} of that. */
@SuppressWarnings("exports") // TornadoVM is optional, so a module that uses this requires tornado.api itself.
public final class GraphTensor {
    final TornadoNativeArray array;
    private final Tensor tensor;

    private GraphTensor(TornadoNativeArray array, Tensor tensor) {
        this.array = array;
        this.tensor = tensor;
    }

    public static GraphTensor of(FloatArray array, long... shape) {
        return whole(array, DataType.FLOAT32, shape);
    }

    public static GraphTensor of(HalfFloatArray array, long... shape) {
        return whole(array, DataType.FLOAT16, shape);
    }

    /** Takes the bits of f16 or bf16 elements. */
    public static GraphTensor of(ShortArray array, DataType type, long... shape) {
        Checks.require(
                type == DataType.FLOAT16 || type == DataType.BFLOAT16,
                () -> "a ShortArray holds f16 or bf16, not " + type);
        return whole(array, type, shape);
    }

    /** Takes fp8 or int8 keys or values. Their scales come from the host, through {@link AttentionTask.Builder#with}. */
    public static GraphTensor of(ByteArray array, DataType type, long... shape) {
        Checks.require(Elements.isQuantized(type), () -> "a ByteArray holds fp8 or int8, not " + type);
        return whole(array, type, shape);
    }

    /**
     * Returns a part of this tensor, or its axes in another order, as {@link Tensor}'s views give them: {@code
     * cache.view(all -> all.slice(0, layer, layer + 1))}. Attention needs a stride of 1 along the head size.
     */
    public GraphTensor view(UnaryOperator<Tensor> view) {
        Tensor part = view.apply(tensor);
        Checks.require(
                part.type() == tensor.type() && holds(part),
                () -> "a view must lie in the array of " + tensor + " and have its type, but is " + part);
        return new GraphTensor(array, part);
    }

    /** Returns a view of the array's memory on the host, to fill it or to read it. */
    public Tensor onHost() {
        return tensor;
    }

    boolean holds(Tensor other) {
        return other.location() == Tensor.Location.HOST && other.memory().equals(tensor.memory());
    }

    private static GraphTensor whole(TornadoNativeArray array, DataType type, long[] shape) {
        Tensor like = Tensor.placeholder(type, shape);
        Checks.require(
                like.elements() == array.getSize(),
                () -> like + " has " + like.elements() + " elements, but its array has " + array.getSize());
        return new GraphTensor(array, Tensor.wrap(type, array.getSegment(), shape));
    }
}
