package uk.ac.manchester.tornado.api.types.arrays;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** An array of bytes off the heap, after a header. */
public final class ByteArray extends TornadoNativeArray {
    public ByteArray(int size) {
        this(allocate(size, Byte.BYTES));
    }

    private ByteArray(MemorySegment withHeader) {
        super(withHeader, Byte.BYTES);
    }

    public static ByteArray fromSegmentShallow(MemorySegment withHeader) {
        return new ByteArray(withHeader);
    }

    public byte get(int index) {
        return getSegment().getAtIndex(ValueLayout.JAVA_BYTE, index);
    }

    public void set(int index, byte value) {
        getSegment().setAtIndex(ValueLayout.JAVA_BYTE, index, value);
    }
}
