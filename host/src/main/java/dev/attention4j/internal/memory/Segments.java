package dev.attention4j.internal.memory;

import dev.attention4j.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.stream.IntStream;

/** Questions about the memory under host tensors. */
public final class Segments {
    private static final Thread STRANGER = Thread.ofVirtual().unstarted(() -> {});

    private Segments() {}

    /** Returns whether only one thread may touch the tensor, as in a confined arena. */
    public static boolean isConfined(Tensor tensor) {
        return !tensor.memory().isAccessibleBy(STRANGER);
    }

    /** Returns whether the stretches of memory that two tensors span have a byte in common. */
    public static boolean overlap(Tensor one, Tensor other) {
        return one.elements() > 0
                && other.elements() > 0
                && span(one).asOverlappingSlice(span(other)).isPresent();
    }

    /** Returns whether the strides are sure to give every index an element of its own, as an output needs. */
    public static boolean hasDistinctElements(Tensor tensor) {
        for (int axis = 0; axis < tensor.rank(); axis++) {
            long step = Math.abs(tensor.stride(axis));
            long reach = 0;
            for (int inner = 0; inner < tensor.rank(); inner++) {
                long innerStep = Math.abs(tensor.stride(inner));
                reach += inner != axis && innerStep <= step ? innerStep * (tensor.size(inner) - 1) : 0;
            }
            if (tensor.size(axis) > 1 && step <= reach) {
                return tensor.elements() == 0;
            }
        }
        return true;
    }

    /** Returns the tensor with each axis that only repeats one element cut to size 1. */
    public static Tensor withoutRepeats(Tensor tensor) {
        Tensor result = tensor;
        for (int axis = 0; axis < tensor.rank(); axis++) {
            if (tensor.elements() > 0 && tensor.stride(axis) == 0) {
                result = result.slice(axis, 0, 1);
            }
        }
        return result;
    }

    private static MemorySegment span(Tensor tensor) {
        long[] strides =
                IntStream.range(0, tensor.rank()).mapToLong(tensor::stride).toArray();
        Geometry geometry = Geometry.of(tensor.shape(), strides);
        int bytes = tensor.type().bytes();
        long lowest = geometry.lowestOffset();
        return tensor.memory()
                .asSlice(tensor.origin() + lowest * bytes, (geometry.highestOffset() - lowest + 1) * bytes);
    }
}
