package dev.attention4j.internal.base;

import dev.attention4j.Tensor;
import java.util.Arrays;
import java.util.function.IntToLongFunction;
import java.util.function.Supplier;

/** Rejects bad input with a message that names the cause. */
public final class Checks {
    private Checks() {}

    public static void require(boolean holds, Supplier<String> message) {
        if (!holds) {
            throw new IllegalArgumentException(message.get());
        }
    }

    public static void requireState(boolean holds, String message) {
        if (!holds) {
            throw new IllegalStateException(message);
        }
    }

    public static void requireFloat(Object name, Tensor tensor) {
        if (!tensor.type().isFloat()) {
            throw new IllegalArgumentException(name + " must be f32, f16 or bf16, but is " + tensor);
        }
    }

    public static void requirePerHead(Object name, Tensor tensor, long heads) {
        requireFloat(name, tensor);
        require(
                Arrays.equals(tensor.shape(), new long[] {heads}),
                () -> name + " must be [" + heads + "], one for each head of q, but is " + tensor);
    }

    /** Returns whether a tensor broadcasts to a shape, as in NumPy. */
    public static boolean broadcasts(Tensor tensor, long[] shape) {
        return broadcasts(tensor, shape.length, axis -> shape[axis]);
    }

    /** The same for so many axes of these sizes. */
    public static boolean broadcasts(Tensor tensor, int rank, IntToLongFunction sizes) {
        boolean fits = tensor.rank() <= rank;
        for (int axis = 0; fits && axis < tensor.rank(); axis++) {
            fits = tensor.size(axis) == 1 || tensor.size(axis) == sizes.applyAsLong(rank - tensor.rank() + axis);
        }
        return fits;
    }

    /** Requires the type and shape of {@code expected}. */
    public static void requireLike(Object name, Tensor tensor, Tensor expected) {
        require(
                tensor.type() == expected.type() && Arrays.equals(tensor.shape(), expected.shape()),
                () -> name + " must be " + expected + ", but is " + tensor);
    }

    /** Requires elements on the host, in an arena that is open and that this thread may use. A pass allocates nothing. */
    public static void requireOnHost(Object name, Tensor tensor) {
        String fault;
        if (tensor.location() == Tensor.Location.NONE) {
            fault = "is a placeholder, with no elements";
        } else if (tensor.location() == Tensor.Location.DEVICE) {
            fault = "must be on the host, but is on a card";
        } else if (!tensor.memory().scope().isAlive()) {
            fault = "lies in an arena that is closed";
        } else if (!tensor.memory().isAccessibleBy(Thread.currentThread())) {
            fault = "lies in an arena that is confined to another thread";
        } else {
            return;
        }
        throw new IllegalArgumentException(name + " " + fault);
    }
}
