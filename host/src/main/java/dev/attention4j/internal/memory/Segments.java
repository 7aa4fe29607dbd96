package dev.attention4j.internal.memory;

import dev.attention4j.AttentionException;
import dev.attention4j.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Questions about the memory under tensors. */
public final class Segments {
    private static final Thread STRANGER = Thread.ofVirtual().unstarted(() -> {});

    private static final int ALIGNMENT = 64;

    private Segments() {}

    /** Allocates zeros on the host, or throws {@link AttentionException} with the bytes and their purpose. */
    public static MemorySegment allocate(Arena arena, long bytes, Supplier<String> purpose) {
        for (boolean collected = false; ; collected = true) {
            try {
                return arena.allocate(bytes, ALIGNMENT);
            } catch (OutOfMemoryError e) {
                if (collected) {
                    // The JVM names its own limit in this way, and no other.
                    boolean capped = String.valueOf(e.getMessage()).contains("direct buffer memory");
                    throw new AttentionException(
                            "cannot allocate " + bytes + " bytes for " + purpose.get() + ": " + e.getMessage()
                                    + (capped
                                            ? "; if the machine has that much free, raise -XX:MaxDirectMemorySize"
                                            : ""),
                            e);
                }
                Reclaimer.collect();
            }
        }
    }

    /** Returns whether only one thread may touch the tensor, as in a confined arena. */
    public static boolean isConfined(Tensor tensor) {
        return !tensor.memory().isAccessibleBy(STRANGER);
    }

    /** Returns whether any thread can reach the elements on the host. */
    public static boolean isShared(Tensor tensor) {
        return tensor.location() == Tensor.Location.HOST && !isConfined(tensor);
    }

    /** Returns whether the stretches of memory that two tensors span have a byte in common. */
    public static boolean overlap(Tensor one, Tensor other) {
        return shareSpace(one, other) && start(one) < end(other) && start(other) < end(one);
    }

    /**
     * Returns whether two outputs have a byte in common. Unlike {@link #overlap} it looks at the strides, and so passes
     * tensors that are interleaved in one buffer.
     */
    public static boolean collide(Tensor one, Tensor other) {
        return overlap(one, other) && Collision.of(one, other, start(other) - start(one));
    }

    /** Returns whether two tensors are the same view of the same elements. */
    public static boolean coincide(Tensor one, Tensor other) {
        return overlap(one, other)
                && base(one) == base(other)
                && Tensors.areAlike(one, other)
                && IntStream.range(0, one.rank()).allMatch(axis -> one.stride(axis) == other.stride(axis));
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
            if (tensor.elements() > 0 && tensor.stride(axis) == 0 && tensor.size(axis) > 1) {
                result = result.slice(axis, 0, 1);
            }
        }
        return result;
    }

    private static boolean shareSpace(Tensor one, Tensor other) {
        if (one.elements() == 0 || other.elements() == 0 || one.location() != other.location()) {
            return false;
        }
        return switch (one.location()) {
            case DEVICE -> true;
            case NONE -> false;
            // Only a test of whole segments tells of read-only views on the heap.
            case HOST ->
                (one.memory().isNative() && other.memory().isNative())
                        || one.memory().asOverlappingSlice(other.memory()).isPresent();
        };
    }

    private static long start(Tensor tensor) {
        return base(tensor)
                + Tensors.geometry(tensor).lowestOffset() * tensor.type().bytes();
    }

    private static long end(Tensor tensor) {
        return base(tensor)
                + (Tensors.geometry(tensor).highestOffset() + 1) * tensor.type().bytes();
    }

    private static long base(Tensor tensor) {
        return tensor.origin() + (Tensors.isOnCard(tensor) ? 0 : tensor.memory().address());
    }
}
