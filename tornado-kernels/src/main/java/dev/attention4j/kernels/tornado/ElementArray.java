package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/** The elements of a tensor of any of the three types. Of its two arrays only one is used. */
final class ElementArray {
    final int type;
    final FloatArray floats;
    final ShortArray shorts;
    private final FloatArray numbers;
    private final int mantissaBits;

    ElementArray(FloatArray floats) {
        this(Spec.FLOAT32, floats, null, null);
    }

    ElementArray(int type, FloatArray floats, ShortArray shorts, FloatArray numbers) {
        this.type = type;
        this.floats = floats;
        this.shorts = shorts;
        this.numbers = numbers;
        mantissaBits = Numbers.mantissaBits(type);
    }

    float get(int at) {
        return type == Spec.FLOAT32 ? floats.get(at) : widen(shorts.get(at));
    }

    float widen(int pattern) {
        return Numbers.widen(numbers, mantissaBits, pattern);
    }
}
