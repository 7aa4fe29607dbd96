package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.Vectors.BYTES;
import static dev.attention4j.internal.cpu.Vectors.FLOATS;
import static dev.attention4j.internal.cpu.Vectors.INTS;
import static dev.attention4j.internal.cpu.Vectors.LANES;
import static dev.attention4j.internal.cpu.Vectors.LINE;
import static dev.attention4j.internal.cpu.Vectors.SHORTS;
import static jdk.incubator.vector.VectorOperators.B2F;
import static jdk.incubator.vector.VectorOperators.B2S;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.S2I;

import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.ShortVector;
import jdk.incubator.vector.VectorSpecies;

/** The loops that widen numbers of 8 and 16 bits. */
final class VectorWidening {
    private static final VectorSpecies<Short> LINE_OF_SHORTS = FLOATS.withLanes(short.class);
    private static final VectorSpecies<Byte> LINE_OF_BYTES = SHORTS.withLanes(byte.class);

    /** Moves an e4m3 code's fraction to the top of an f16's. */
    private static final int SHIFT = 7;

    private static final short LAST_BIT = 1 << SHIFT;
    private static final short TOP_OF_EXPONENT = 0x4000;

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

    static void int8(byte[] codes, float[] floats, int count) {
        for (int at = 0; at < count; at += LANES) {
            ByteVector.fromArray(BYTES, codes, at)
                    .convertShape(B2F, FLOATS, 0)
                    .reinterpretAsFloats()
                    .intoArray(floats, at);
        }
    }

    /** Only the code of NaN carries into the top of the exponent when 1 is added, and that bit makes it an f16's NaN. */
    static void float8(byte[] codes, short[] halves, int count) {
        for (int at = 0; at < count; at += LINE) {
            ShortVector half = ByteVector.fromArray(LINE_OF_BYTES, codes, at)
                    .convertShape(B2S, LINE_OF_SHORTS, 0)
                    .reinterpretAsShorts()
                    .lanewise(LSHL, SHIFT)
                    .and((short) ~TOP_OF_EXPONENT);
            half.or(half.add(LAST_BIT).and(TOP_OF_EXPONENT)).intoArray(halves, at);
        }
    }
}
