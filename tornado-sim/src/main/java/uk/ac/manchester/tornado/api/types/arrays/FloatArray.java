package uk.ac.manchester.tornado.api.types.arrays;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** An array of floats off the heap, after a header. */
public final class FloatArray extends TornadoNativeArray {
    public FloatArray(int size) {
        this(allocate(size, Float.BYTES));
    }

    private FloatArray(MemorySegment withHeader) {
        super(withHeader, Float.BYTES);
    }

    public static FloatArray fromSegmentShallow(MemorySegment withHeader) {
        return new FloatArray(withHeader);
    }

    public float get(int index) {
        return getSegment().getAtIndex(ValueLayout.JAVA_FLOAT, index);
    }

    public void set(int index, float value) {
        getSegment().setAtIndex(ValueLayout.JAVA_FLOAT, index, value);
    }
}
