package dev.attention4j.internal.memory;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import java.lang.invoke.MethodHandles;
import java.util.Optional;
import java.util.stream.IntStream;

/** What the library knows of a tensor beyond its public face. */
public final class Tensors {
    /** The way into {@link Tensor}, which gives it when it is initialised. */
    public interface Access {
        Optional<Allocation> allocation(Tensor tensor);

        Geometry geometry(Tensor tensor);

        Tensor view(Tensor tensor, Geometry geometry);

        Tensor over(Allocation allocation, DataType type, Geometry geometry);
    }

    private static Access access;

    private Tensors() {}

    public static void grant(Access given) {
        access = given;
    }

    /** Returns the memory under a tensor, if a {@link Place} gave it. */
    public static Optional<Allocation> allocation(Tensor tensor) {
        return access.allocation(tensor);
    }

    public static Geometry geometry(Tensor tensor) {
        return access.geometry(tensor);
    }

    /** Returns a view with the geometry of {@link Geometry#toFourAxes}. */
    public static Tensor withFourAxes(Tensor tensor, int trailing, boolean swapped) {
        boolean same = tensor.rank() == 4 && !swapped;
        return same ? tensor : access.view(tensor, geometry(tensor).toFourAxes(trailing, swapped));
    }

    /** Returns a tensor at the start of an allocation. */
    public static Tensor over(Allocation allocation, DataType type, Geometry geometry) {
        try {
            MethodHandles.lookup().ensureInitialized(Tensor.class);
        } catch (IllegalAccessException impossible) {
            throw new AssertionError(impossible);
        }
        return access.over(allocation, type, geometry);
    }

    public static boolean isOnCard(Tensor tensor) {
        return tensor.location() == Tensor.Location.DEVICE;
    }

    /** Returns whether a card can reach a tensor on the host, whose pages are locked. */
    public static boolean isPinned(Tensor tensor) {
        Optional<Allocation> allocation = allocation(tensor);
        return !isOnCard(tensor) && allocation.isPresent() && allocation.get().address() != 0;
    }

    /** Returns where a card finds the first element of a tensor that is on it or pinned. */
    public static long address(Tensor tensor) {
        return tensor.origin()
                + (isPinned(tensor) ? allocation(tensor).orElseThrow().address() : 0);
    }

    public static long bytes(Tensor tensor) {
        return tensor.elements() * tensor.type().bytes();
    }

    public static Tensor placeholder(Tensor like) {
        return Tensor.placeholder(like.type(), like.shape());
    }

    /** Requires elements, anywhere, that this thread may use now. */
    public static void requireUsable(Object name, Tensor tensor) {
        Optional<Allocation> allocation = allocation(tensor);
        if (allocation.isPresent() && !allocation.get().isOpen()) {
            throw new IllegalStateException(name + " was freed: its arena, or what else owned it, is closed");
        }
        if (!isOnCard(tensor)) {
            Checks.requireOnHost(name, tensor);
        } else if (tensor.elements() > 0
                && (tensor.origin() == 0 || tensor.origin() % tensor.type().bytes() != 0)) {
            throw new IllegalArgumentException(name + " must lie at a non-zero multiple of "
                    + tensor.type().bytes() + " bytes, but lies at 0x" + Long.toHexString(tensor.origin()));
        }
    }

    /** Requires elements, anywhere, that this thread may write now. */
    public static void requireWritable(Object name, Tensor tensor) {
        requireUsable(name, tensor);
        if (!isOnCard(tensor) && tensor.memory().isReadOnly()) {
            throw new IllegalArgumentException(name + " lies in memory that is read-only");
        }
    }

    /** Returns whether two tensors have one type and shape. */
    public static boolean areAlike(Tensor one, Tensor other) {
        boolean alike = one.type() == other.type() && one.rank() == other.rank();
        for (int axis = 0; alike && axis < one.rank(); axis++) {
            alike = one.size(axis) == other.size(axis);
        }
        return alike;
    }

    /** Returns a tensor that is on the host, or else a copy there, for which it waits. */
    public static Tensor onHost(Tensor tensor) {
        return isOnCard(tensor) ? tensor.copyAs(tensor.type()) : tensor;
    }

    /** Returns a view of integers on a card in a narrower type. A card is little-endian, so their lowest bytes are their first. */
    public static Tensor lowestBytes(Tensor integers, DataType type) {
        long[] strides = IntStream.range(0, integers.rank())
                .mapToLong(axis -> integers.stride(axis) * integers.type().bytes() / type.bytes())
                .toArray();
        return Tensor.onDevice(type, integers.origin(), integers.shape(), strides);
    }

    /** Returns the part of a tensor, from its first element on, that has the shape of {@code like}. */
    public static Tensor corner(Tensor whole, Tensor like) {
        Tensor corner = whole;
        for (int axis = 0; axis < like.rank(); axis++) {
            corner = corner.slice(axis, 0, like.size(axis));
        }
        return corner;
    }
}
