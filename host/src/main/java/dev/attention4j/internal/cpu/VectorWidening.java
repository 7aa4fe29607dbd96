package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.Vectors.BYTES;
import static dev.attention4j.internal.cpu.Vectors.FLOATS;
import static dev.attention4j.internal.cpu.Vectors.INTS;
import static dev.attention4j.internal.cpu.Vectors.LANES;
import static dev.attention4j.internal.cpu.Vectors.SHORTS;
import static jdk.incubator.vector.VectorOperators.B2I;
import static jdk.incubator.vector.VectorOperators.I2F;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.S2I;

import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.ShortVector;

/** The loops that turn narrow numbers into floats. */
final class VectorWidening {
    /** Moves the seven bits of an e4m3 magnitude to the low end of a float's exponent and the top of its fraction. */
    private static final int SHIFT = 20;

    private static final int MAGNITUDE = 0x7F << SHIFT;
    private static final int EXPONENT_BIASES = (127 - 7) << 23;
    private static final float LEAST_NORMAL = 0x1p-6f;

    private VectorWidening() {}

    static void bfloat16(short[] halves, float[] floats, int count) {
        for (int at = 0; at < count; at += LANES) {
            ShortVector.fromArray(SHORTS, halves, at)
                    .convertShape(S2I, INTS, 0)
                    .reinterpretAsInts()
                    .lanewise(LSHL, Short.SIZE)
                    .reinterpretAsFloats()
                    .intoArray(floats, at);
        }
    }

    static void int8(byte[] codes, int pitch, float[] scales, Matrix floats) {
        float[] to = floats.values;
        for (int row = 0, step = floats.rowStep; row < floats.rows; row++) {
            FloatVector scale = FloatVector.broadcast(FLOATS, scales[row]);
            for (int column = 0; column < step; column += LANES) {
                ByteVector.fromArray(BYTES, codes, row * pitch + column)
                        .convertShape(B2I, INTS, 0)
                        .convert(I2F, 0)
                        .reinterpretAsFloats()
                        .mul(scale)
                        .intoArray(to, row * step + column);
            }
        }
    }

    /**
     * Reads every code as if it were normal, which gives x. A subnormal one stands for {@code 2x - LEAST_NORMAL}, and only
     * there is that less than x. So no subnormal float arises, which would cost a hundred cycles on Intel's cores.
     */
    static void float8(byte[] codes, int pitch, float[] scales, Matrix floats) {
        float[] to = floats.values;
        for (int row = 0, step = floats.rowStep; row < floats.rows; row++) {
            FloatVector scale = FloatVector.broadcast(FLOATS, scales[row]);
            for (int column = 0; column < step; column += LANES) {
                IntVector code = ByteVector.fromArray(BYTES, codes, row * pitch + column)
                        .convertShape(B2I, INTS, 0)
                        .reinterpretAsInts();
                IntVector magnitude = code.lanewise(LSHL, SHIFT).and(MAGNITUDE);
                IntVector normal = magnitude.add(EXPONENT_BIASES);
                IntVector subnormal =
                        normal.reinterpretAsFloats().fma(2f, -LEAST_NORMAL).reinterpretAsInts();
                normal.min(subnormal)
                        .or(code.and(Integer.MIN_VALUE))
                        .blend(-1, magnitude.eq(MAGNITUDE))
                        .reinterpretAsFloats()
                        .mul(scale)
                        .intoArray(to, row * step + column);
            }
        }
    }
}
