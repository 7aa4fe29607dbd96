package uk.ac.manchester.tornado.api.types.arrays;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** An array of shorts off the heap, after a header. */
public final class ShortArray extends TornadoNativeArray {
    public ShortArray(int size) {
        this(allocate(size, Short.BYTES));
    }

    private ShortArray(MemorySegment withHeader) {
        super(withHeader, Short.BYTES);
    }

    public static ShortArray fromSegmentShallow(MemorySegment withHeader) {
        return new ShortArray(withHeader);
    }

    public short get(int index) {
        return getSegment().getAtIndex(ValueLayout.JAVA_SHORT, index);
    }

    public void set(int index, short value) {
        getSegment().setAtIndex(ValueLayout.JAVA_SHORT, index, value);
    }
}
