package dev.attention4j.internal.reference;

import dev.attention4j.DataType;
import dev.attention4j.internal.memory.Elements;
import java.util.Optional;

/** The arithmetic of the naive algorithm: float64, or that of plain attention in one of the input types. */
public record Precision(Optional<DataType> plain) {
    public static final Precision EXACT = new Precision(Optional.empty());

    /** Returns float32 sums of products whose operands are rounded to the type. */
    public static Precision plain(DataType type) {
        return new Precision(Optional.of(type));
    }

    /** Returns the greatest relative error of rounding to a type. */
    public static double roundoff(DataType type) {
        return type == DataType.BFLOAT16 ? 0x1p-8 : type == DataType.FLOAT16 ? 0x1p-11 : 0x1p-24;
    }

    /** Returns the relative error of a term in a type: at least that of a sum, an exponential and a few products. */
    public static double termError(DataType type) {
        return Math.max(0x1p-19, roundoff(type));
    }

    boolean isExact() {
        return plain.isEmpty();
    }

    /** Rounds the result of one operation. */
    double result(double value) {
        return isExact() ? value : (float) value;
    }

    /** Rounds a value that goes into a matrix product. */
    double operand(double value) {
        return isExact() ? value : Elements.round(plain.orElseThrow(), (float) value);
    }

    double dot(float[] one, float[] other) {
        if (isExact()) {
            double sum = 0;
            for (int d = 0; d < one.length; d++) {
                sum += (double) one[d] * other[d];
            }
            return sum;
        }
        float sum = 0;
        for (int d = 0; d < one.length; d++) {
            sum += one[d] * other[d];
        }
        return sum;
    }
}
