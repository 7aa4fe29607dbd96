package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/** The elements of a tensor of any of the three types, read as floats. Of its two arrays only one is used. */
final class Elements {
    private final int type;
    private final FloatArray floats;
    private final ShortArray shorts;
    private final FloatArray numbers;

    Elements(FloatArray floats) {
        this(Spec.FLOAT32, floats, null, null);
    }

    Elements(int type, FloatArray floats, ShortArray shorts, FloatArray numbers) {
        this.type = type;
        this.floats = floats;
        this.shorts = shorts;
        this.numbers = numbers;
    }

    float get(int at) {
        return type == Spec.FLOAT32 ? floats.get(at) : Numbers.widen(numbers, type, shorts.get(at));
    }
}
