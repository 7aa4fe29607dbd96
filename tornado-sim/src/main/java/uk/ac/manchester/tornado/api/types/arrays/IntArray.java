package uk.ac.manchester.tornado.api.types.arrays;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** An array of ints off the heap, after a header. */
public final class IntArray extends TornadoNativeArray {
    public IntArray(int size) {
        this(allocate(size, Integer.BYTES));
    }

    private IntArray(MemorySegment withHeader) {
        super(withHeader, Integer.BYTES);
    }

    public static IntArray fromSegmentShallow(MemorySegment withHeader) {
        return new IntArray(withHeader);
    }

    public int get(int index) {
        return getSegment().getAtIndex(ValueLayout.JAVA_INT, index);
    }

    public void set(int index, int value) {
        getSegment().setAtIndex(ValueLayout.JAVA_INT, index, value);
    }
}
