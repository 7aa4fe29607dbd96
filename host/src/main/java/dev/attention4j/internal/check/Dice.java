package dev.attention4j.internal.check;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import java.util.Random;
import java.util.function.IntToDoubleFunction;

/** Fills made-up tensors. */
record Dice(Random random) {
    Tensor gaussian(DataType type, Spread spread, long... shape) {
        return tensor(type, _ -> spread.mean() + spread.deviation() * random.nextGaussian(), shape);
    }

    /** Returns a tensor whose elements are a function of their row-major index. */
    static Tensor tensor(DataType type, IntToDoubleFunction element, long... shape) {
        float[] values =
                new float[Math.toIntExact(Tensor.placeholder(type, shape).elements())];
        for (int n = 0; n < values.length; n++) {
            values[n] = (float) element.applyAsDouble(n);
        }
        return Tensor.of(values, shape).copyAs(type);
    }
}
