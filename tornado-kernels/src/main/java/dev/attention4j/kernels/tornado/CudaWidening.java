package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.BFloat16;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/**
 * Loaded in place of {@link Widening} for bf16 on the CUDA back end, which compiles this to one shift. A branch would not
 * do: the other back ends would parse the loops of TornadoVM's own conversion at each use.
 */
final class CudaWidening {
    private CudaWidening() {}

    static float widen(FloatArray numbers, int bits, int pattern) {
        return BFloat16.bf16ToFloat((short) pattern);
    }
}
