package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/** The elements of a tensor of any type, in the array of that width. Beside bytes, the floats are the rows' scales. */
final class ElementArray {
    final int type;
    final FloatArray floats;
    final ShortArray shorts;
    final ByteArray bytes;
    private final FloatArray numbers;
    private final int mantissaBits;

    ElementArray(FloatArray floats) {
        this(Spec.FLOAT32, floats, null, null, null);
    }

    ElementArray(int type, FloatArray floats, ShortArray shorts, ByteArray bytes, FloatArray numbers) {
        this.type = type;
        this.floats = floats;
        this.shorts = shorts;
        this.bytes = bytes;
        this.numbers = numbers;
        mantissaBits = Numbers.mantissaBits(type);
    }

    float get(int at) {
        return type == Spec.FLOAT32 ? floats.get(at) : widen(type == Spec.BYTES ? bytes.get(at) : shorts.get(at));
    }

    float widen(int pattern) {
        return type == Spec.BYTES ? numbers.get(pattern & 0xFF) : Widening.widen(numbers, mantissaBits, pattern);
    }
}
