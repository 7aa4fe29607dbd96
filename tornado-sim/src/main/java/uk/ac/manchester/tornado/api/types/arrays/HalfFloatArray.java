package uk.ac.manchester.tornado.api.types.arrays;

/** An array of f16 off the heap, after a header. Simulated kernels see its bits, as a {@link ShortArray}. */
public final class HalfFloatArray extends TornadoNativeArray {
    public HalfFloatArray(int size) {
        super(allocate(size, Short.BYTES), Short.BYTES);
    }
}
