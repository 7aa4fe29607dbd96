package dev.attention4j.internal.tornado;

import dev.attention4j.AttentionException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** TornadoVM arrays that are freed together. Each is the host's side of a device buffer of the same size. */
public final class HostArrays implements AutoCloseable {
    private static final int ALIGNMENT = 64;

    private final Arena arena;

    private HostArrays(Arena arena) {
        this.arena = arena;
    }

    /** Returns arrays that live until {@link #close}. */
    @SuppressWarnings("MustBeClosedChecker") // The result owns the arena.
    static HostArrays closeable() {
        return new HostArrays(Arena.ofShared());
    }

    /** Returns arrays that the garbage collector frees. */
    public static HostArrays collected() {
        return new HostArrays(Arena.ofAuto());
    }

    public FloatArray floats(long size) {
        return FloatArray.fromSegmentShallow(allocate(size, Float.BYTES));
    }

    ShortArray shorts(long size) {
        return ShortArray.fromSegmentShallow(allocate(size, Short.BYTES));
    }

    public IntArray ints(long size) {
        return IntArray.fromSegmentShallow(allocate(size, Integer.BYTES));
    }

    ByteArray bytes(long size) {
        return ByteArray.fromSegmentShallow(allocate(size, Byte.BYTES));
    }

    @Override
    public void close() {
        arena.close();
    }

    /** TornadoVM takes no empty array. */
    private MemorySegment allocate(long size, int elementBytes) {
        long bytes = TornadoNativeArray.ARRAY_HEADER + Math.max(1, size) * elementBytes;
        try {
            return arena.allocate(bytes, ALIGNMENT);
        } catch (OutOfMemoryError e) {
            throw new AttentionException(
                    "cannot allocate " + bytes + " bytes on the host, where TornadoVM mirrors each device buffer", e);
        }
    }
}
