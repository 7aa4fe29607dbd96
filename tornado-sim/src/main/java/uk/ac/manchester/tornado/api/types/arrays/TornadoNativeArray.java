package uk.ac.manchester.tornado.api.types.arrays;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Elements off the heap, after a header. */
public abstract sealed class TornadoNativeArray permits ByteArray, FloatArray, HalfFloatArray, IntArray, ShortArray {
    /** Not a compile-time constant, since the SDK's value depends on the JVM's flags. */
    public static final long ARRAY_HEADER = Long.getLong("tornado.panama.objectHeader", 16);

    private final MemorySegment elements;
    private final int size;

    TornadoNativeArray(MemorySegment withHeader, int elementBytes) {
        elements = withHeader.asSlice(ARRAY_HEADER);
        size = Math.toIntExact(elements.byteSize() / elementBytes);
    }

    static MemorySegment allocate(int size, int elementBytes) {
        return Arena.ofAuto().allocate(ARRAY_HEADER + (long) size * elementBytes, Long.BYTES);
    }

    public int getSize() {
        return size;
    }

    public MemorySegment getSegment() {
        return elements;
    }
}
