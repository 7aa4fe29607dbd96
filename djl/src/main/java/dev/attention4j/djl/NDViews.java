package dev.attention4j.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.types.Shape;
import ai.djl.pytorch.engine.PtNDArray;
import ai.djl.pytorch.jni.JniUtils;
import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import java.lang.foreign.MemorySegment;

/** Tensors over the memory of arrays. It keeps that memory alive until it is closed, whatever becomes of the arrays. */
final class NDViews implements AutoCloseable {
    private final NDManager manager = NDManager.newBaseManager(Device.cpu(), "PyTorch");

    /** Returns a handle of its own to an array, through which gradients reach that array. */
    NDArray hold(NDArray array) {
        if (!(array instanceof PtNDArray)) {
            throw new IllegalArgumentException("attention takes the arrays of DJL's PyTorch engine, but one is of "
                    + array.getManager().getEngine().getEngineName());
        }
        return own(array.reshape(array.getShape()));
    }

    /** Returns an array that it holds, or a copy if that lies on another device. No gradient passes through a copy. */
    NDArray on(Device device, NDArray array) {
        return array.getDevice().equals(device) ? array : own(array.toDevice(device, true));
    }

    /** Takes over a new array. */
    NDArray own(NDArray array) {
        NDScope.unregister(array);
        array.attach(manager);
        return array;
    }

    /** Returns a contiguous array on the CPU whose elements are not set. */
    NDArray allocate(Shape shape, NDArray ofType) {
        return own(manager.create(shape, ofType.getDataType()));
    }

    /**
     * Views an array that it holds, or a copy unless that is contiguous and on the CPU. Unlike a buffer, it may pass 2
     * GiB.
     */
    @SuppressWarnings("restricted")
    Tensor view(NDArray array) {
        DataType type = typeOf(array);
        long[] shape = array.getShape().getShape();
        long size = array.size();
        if (size == 0) {
            return Tensor.allocate(type, shape);
        }
        NDArray flat = own(on(Device.cpu(), own(array.stopGradient())).reshape(size));
        if (address(flat, size - 1) - address(flat, 0) != (size - 1) * type.bytes()) {
            flat = own(flat.duplicate());
        }
        return Tensor.wrap(type, MemorySegment.ofAddress(address(flat, 0)).reinterpret(size * type.bytes()), shape);
    }

    @Override
    public void close() {
        manager.close();
    }

    private static long address(NDArray flat, long index) {
        try (NDArray element = JniUtils.slice((PtNDArray) flat, 0, index, index + 1, 1)) {
            return MemorySegment.ofBuffer(element.toByteBuffer(true)).address();
        }
    }

    private static DataType typeOf(NDArray array) {
        return switch (array.getDataType()) {
            case FLOAT32 -> DataType.FLOAT32;
            case FLOAT16 -> DataType.FLOAT16;
            case BOOLEAN -> DataType.BOOL;
            default ->
                throw new IllegalArgumentException("attention takes arrays of float32 or float16, but one is "
                        + array.getDataType() + "; convert it with toType");
        };
    }
}
