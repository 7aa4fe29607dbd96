package dev.attention4j;

import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.memory.Geometry;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Reclaimer;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.plan.Planner;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;

/**
 * A typed, strided view of memory, at any alignment, with {@code long} sizes. Wrapping and taking views copy nothing.
 * The view is immutable; the elements are as safe between threads as an array's.
 *
 * <p>The elements may lie on a card: see {@link DeviceArena}. The methods here that read or write those first wait for
 * all the card's work.
 */
public final class Tensor {
    /** Where a tensor's elements are. */
    public enum Location {
        HOST,
        /** On an NVIDIA card. */
        DEVICE,
        /** Nowhere: the tensor is only a type and a shape. */
        NONE
    }

    static {
        Tensors.grant(new Tensors.Access() {
            @Override
            public Optional<Allocation> allocation(Tensor tensor) {
                return tensor.allocation;
            }

            @Override
            public Geometry geometry(Tensor tensor) {
                return tensor.geometry;
            }

            @Override
            public Tensor view(Tensor tensor, Geometry geometry) {
                return tensor.view(tensor.origin, geometry);
            }

            @Override
            public Tensor over(Allocation allocation, DataType type, Geometry geometry) {
                Optional<MemorySegment> host = allocation.onHost();
                return new Tensor(
                        type,
                        host.isPresent() ? Location.HOST : Location.DEVICE,
                        host.orElse(MemorySegment.NULL),
                        host.isPresent() ? 0 : allocation.address(),
                        geometry,
                        Optional.of(allocation));
            }
        });
    }

    private final DataType type;
    private final Location location;
    private final MemorySegment memory;
    private final long origin;
    private final Geometry geometry;
    private final Optional<Allocation> allocation;

    private Tensor(DataType type, Location location, MemorySegment memory, long origin, Geometry geometry) {
        this(type, location, memory, origin, geometry, Optional.empty());
    }

    private Tensor(
            DataType type,
            Location location,
            MemorySegment memory,
            long origin,
            Geometry geometry,
            Optional<Allocation> allocation) {
        this.type = Objects.requireNonNull(type, "type");
        this.location = location;
        this.memory = memory;
        this.origin = origin;
        this.geometry = geometry;
        this.allocation = allocation;
    }

    /** Wraps an array in row-major order. With no shape, the tensor has one axis. */
    public static Tensor of(float[] values, long... shape) {
        return ofArray(DataType.FLOAT32, MemorySegment.ofArray(values), shape);
    }

    /** Wraps an array in row-major order. With no shape, the tensor has one axis. */
    public static Tensor of(int[] values, long... shape) {
        return ofArray(DataType.INT32, MemorySegment.ofArray(values), shape);
    }

    /** Wraps an array in row-major order. With no shape, the tensor has one axis. */
    public static Tensor of(long[] values, long... shape) {
        return ofArray(DataType.INT64, MemorySegment.ofArray(values), shape);
    }

    /** Copies an array, since Java cannot wrap booleans. With no shape, the tensor has one axis. */
    public static Tensor copyOf(boolean[] values, long... shape) {
        byte[] bytes = new byte[values.length];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) (values[i] ? 1 : 0);
        }
        return ofArray(DataType.BOOL, MemorySegment.ofArray(bytes), shape);
    }

    /** Wraps the start of a segment in row-major order. */
    public static Tensor wrap(DataType type, MemorySegment memory, long... shape) {
        return checked(type, memory, 0, Geometry.rowMajor(shape));
    }

    /**
     * Wraps any strided view of a segment.
     *
     * @param origin the byte offset of the element whose indices are all 0
     * @param strides the step along each axis, in elements; 0 and negative steps are allowed
     */
    public static Tensor wrap(DataType type, MemorySegment memory, long origin, long[] shape, long[] strides) {
        return checked(type, memory, origin, Geometry.of(shape, strides));
    }

    /** Allocates zeros off the heap, which the garbage collector frees. */
    public static Tensor allocate(DataType type, long... shape) {
        Tensor tensor = allocate(Arena.ofAuto(), type, shape);
        Reclaimer.HOST.whenDropped(tensor.memory.scope(), tensor.memory.byteSize(), () -> {});
        return tensor;
    }

    /** Allocates a row-major tensor that lives as long as the arena. */
    public static Tensor allocate(Arena arena, DataType type, long... shape) {
        Geometry geometry = Geometry.rowMajor(shape);
        long bytes = geometry.elements() * type.bytes();
        return checked(type, Segments.allocate(arena, bytes, () -> type + Arrays.toString(shape)), 0, geometry);
    }

    /** Describes row-major memory on an NVIDIA card. The caller vouches for the address. */
    public static Tensor onDevice(DataType type, long address, long... shape) {
        return new Tensor(type, Location.DEVICE, MemorySegment.NULL, address, Geometry.rowMajor(shape));
    }

    /** Describes strided memory on an NVIDIA card, with strides in elements. The caller vouches for the address. */
    public static Tensor onDevice(DataType type, long address, long[] shape, long[] strides) {
        return new Tensor(type, Location.DEVICE, MemorySegment.NULL, address, Geometry.of(shape, strides));
    }

    /** Returns a type and a shape with no elements behind them, which is all that planning and preparing need. */
    public static Tensor placeholder(DataType type, long... shape) {
        return new Tensor(type, Location.NONE, MemorySegment.NULL, 0, Geometry.rowMajor(shape));
    }

    public DataType type() {
        return type;
    }

    public Location location() {
        return location;
    }

    /** Returns the card that holds the elements, or nothing if they are not on one. */
    public Optional<Device> device() {
        return location == Location.DEVICE ? Optional.of(place().device()) : Optional.empty();
    }

    public int rank() {
        return geometry.rank();
    }

    public long[] shape() {
        return geometry.shape();
    }

    public long size(int axis) {
        return geometry.size(axis);
    }

    /** Returns the step along an axis, in elements. It is 0 for an axis of size 1. */
    public long stride(int axis) {
        return geometry.stride(axis);
    }

    public long elements() {
        return geometry.elements();
    }

    /** Returns whether the elements lie side by side in row-major order. */
    public boolean isContiguous() {
        return geometry.isRowMajor();
    }

    /**
     * Returns the segment that holds the elements.
     *
     * @throws IllegalStateException if they are not on the host
     */
    public MemorySegment memory() {
        if (location != Location.HOST) {
            throw new IllegalStateException(this + " has no elements on the host");
        }
        return memory;
    }

    /** Returns where the element with all indices 0 is: a byte offset in {@link #memory}, or a device address. */
    public long origin() {
        return origin;
    }

    /** Returns a view of the indices from {@code from} up to, but without, {@code to} along one axis. */
    public Tensor slice(int axis, long from, long to) {
        Geometry part = geometry.resize(axis, from, to);
        return view(part.elements() == 0 ? origin : origin + from * stride(axis) * type.bytes(), part);
    }

    /** Returns a view of one index along an axis, without that axis. */
    public Tensor select(int axis, long index) {
        Tensor one = slice(axis, index, index + 1);
        return view(one.origin, one.geometry.remove(axis));
    }

    /** Returns a view with a new axis of size 1 at this place. */
    public Tensor insertAxis(int axis) {
        return view(origin, geometry.insert(axis));
    }

    /** Returns a view with two axes swapped. */
    public Tensor transpose(int axis, int other) {
        return view(origin, geometry.swap(axis, other));
    }

    /** Returns a view that repeats axes of size 1 and adds leading axes, as NumPy does. */
    public Tensor broadcastTo(long... shape) {
        return view(origin, geometry.broadcastTo(shape));
    }

    /** Returns a view with another shape. The axes that it joins must step evenly, as those of a contiguous tensor do. */
    public Tensor reshape(long... shape) {
        return view(origin, geometry.reshape(shape));
    }

    /** Reads one element of any type as a float; true is 1. */
    public float get(long... index) {
        long at = origin + geometry.offset(index) * type.bytes();
        try {
            return location == Location.DEVICE ? element(at).toFloatArray()[0] : Elements.get(type, memory(), at);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Writes one element, rounded to the nearest value of the type. */
    public void set(float value, long... index) {
        long at = origin + geometry.offset(index) * type.bytes();
        try {
            if (location == Location.DEVICE) {
                Copier.fill(element(at), value);
            } else {
                Elements.put(type, memory(), at, value);
            }
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Overwrites the elements with those of a tensor that broadcasts to this shape, converting the type if need be. Each
     * may lie anywhere.
     */
    public void copyFrom(Tensor source) {
        Tensor from = source.broadcastTo(shape());
        try {
            if (location == Location.DEVICE || from.location == Location.DEVICE) {
                Tensors.requireUsable("the source", from);
                Tensors.requireWritable("the target", this);
                (location == Location.DEVICE ? this : from).place().copy(from, this);
            } else {
                Copier.copy(from, this);
            }
        } finally {
            Reference.reachabilityFence(from);
            Reference.reachabilityFence(this);
        }
    }

    /** Returns a new row-major tensor on the host with these values in the given type. */
    public Tensor copyAs(DataType newType) {
        Tensor copy = allocate(newType, shape());
        copy.copyFrom(this);
        return copy;
    }

    /** Returns a copy of the elements in row-major order. */
    public float[] toFloatArray() {
        if (elements() > Integer.MAX_VALUE - 8) {
            throw new IllegalStateException(this + " is too large for a Java array; take slices of it");
        }
        float[] values = new float[(int) elements()];
        wrap(DataType.FLOAT32, MemorySegment.ofArray(values), shape()).copyFrom(this);
        return values;
    }

    /** Returns the type and shape, such as {@code f16[2, 8, 512, 64]}. */
    @Override
    public String toString() {
        return type + Arrays.toString(shape());
    }

    private Tensor view(long newOrigin, Geometry newGeometry) {
        return new Tensor(type, location, memory, newOrigin, newGeometry, allocation);
    }

    private Tensor element(long at) {
        return view(at, Geometry.rowMajor());
    }

    private Place place() {
        return Planner.INSTALLED.cardOf(this);
    }

    private static Tensor ofArray(DataType type, MemorySegment array, long[] shape) {
        long length = array.byteSize() / type.bytes();
        Geometry geometry = shape.length == 0 ? Geometry.rowMajor(length) : Geometry.rowMajor(shape);
        if (geometry.elements() != length) {
            throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " has " + geometry.elements()
                    + " elements, but the array has " + length);
        }
        return checked(type, array, 0, geometry);
    }

    private static Tensor checked(DataType type, MemorySegment memory, long origin, Geometry geometry) {
        long first = origin + geometry.lowestOffset() * type.bytes();
        long end = origin + (geometry.highestOffset() + 1) * type.bytes();
        if (geometry.elements() > 0
                && (origin < 0 || origin > memory.byteSize() || first < 0 || end > memory.byteSize())) {
            throw new IllegalArgumentException(type + Arrays.toString(geometry.shape()) + " reaches from byte " + first
                    + " to " + end + ", but its segment has " + memory.byteSize() + " bytes");
        }
        return new Tensor(type, Location.HOST, memory, origin, geometry);
    }
}
