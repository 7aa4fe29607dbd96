package dev.attention4j.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import java.lang.foreign.MemorySegment;

/** Reads and writes single elements, of any type and at any alignment. */
public final class Elements {
    private Elements() {}

    /** Returns whether it is one of the 8-bit types of keys and values. */
    public static boolean isQuantized(DataType type) {
        return type == DataType.FLOAT8_E4M3 || type == DataType.INT8;
    }

    /** Returns the byte offset, or device address, of an element of a 4-D tensor. Axes of size 1 take any index. */
    public static long offset(Tensor tensor, long b, long h, long i, long j) {
        long element = b * tensor.stride(0) + h * tensor.stride(1) + i * tensor.stride(2) + j * tensor.stride(3);
        return tensor.origin() + element * tensor.type().bytes();
    }

    public static float get(Tensor tensor, long b, long h, long i, long j) {
        return get(tensor.type(), tensor.memory(), offset(tensor, b, h, i, j));
    }

    public static float get(DataType type, MemorySegment memory, long at) {
        return switch (type) {
            case FLOAT32 -> memory.get(JAVA_FLOAT_UNALIGNED, at);
            case FLOAT16 -> Float.float16ToFloat(memory.get(JAVA_SHORT_UNALIGNED, at));
            case BFLOAT16 -> fromBfloat16(memory.get(JAVA_SHORT_UNALIGNED, at));
            case BOOL -> memory.get(JAVA_BYTE, at) == 0 ? 0 : 1;
            case INT32, INT64 -> (float) getInteger(type, memory, at);
            case FLOAT8_E4M3 -> Float8.widen(memory.get(JAVA_BYTE, at));
            case INT8 -> memory.get(JAVA_BYTE, at);
        };
    }

    public static long getInteger(DataType type, MemorySegment memory, long at) {
        return switch (type) {
            case INT32 -> memory.get(JAVA_INT_UNALIGNED, at);
            case INT64 -> memory.get(JAVA_LONG_UNALIGNED, at);
            case INT8, BOOL -> (long) get(type, memory, at);
            case FLOAT32, FLOAT16, BFLOAT16, FLOAT8_E4M3 ->
                throw new IllegalArgumentException(type + " is no integer type");
        };
    }

    public static void put(Tensor tensor, long b, long h, long i, long j, float value) {
        put(tensor.type(), tensor.memory(), offset(tensor, b, h, i, j), value);
    }

    public static void put(DataType type, MemorySegment memory, long at, float value) {
        switch (type) {
            case FLOAT32 -> memory.set(JAVA_FLOAT_UNALIGNED, at, value);
            case FLOAT16 -> memory.set(JAVA_SHORT_UNALIGNED, at, Float.floatToFloat16(value));
            case BFLOAT16 -> memory.set(JAVA_SHORT_UNALIGNED, at, toBfloat16(value));
            case BOOL -> memory.set(JAVA_BYTE, at, (byte) (value == 0 ? 0 : 1));
            case INT32 -> memory.set(JAVA_INT_UNALIGNED, at, Math.round(value));
            case INT64 -> memory.set(JAVA_LONG_UNALIGNED, at, Math.round((double) value));
            case FLOAT8_E4M3 -> memory.set(JAVA_BYTE, at, Float8.nearest(value));
            case INT8 -> memory.set(JAVA_BYTE, at, toInt8(value));
        }
    }

    /** Returns the nearest value that a type of queries or keys holds. The 8-bit types saturate. */
    public static float round(DataType type, float value) {
        return switch (type) {
            case FLOAT16 -> Float.float16ToFloat(Float.floatToFloat16(value));
            case BFLOAT16 -> fromBfloat16(toBfloat16(value));
            case FLOAT8_E4M3 -> Float8.widen(Float8.nearest(value));
            case INT8 -> toInt8(value);
            case FLOAT32, BOOL, INT32, INT64 -> value;
        };
    }

    public static float fromBfloat16(short bits) {
        return Float.intBitsToFloat(bits << 16);
    }

    /** Rounds to nearest, ties to even. */
    public static short toBfloat16(float value) {
        int bits = Float.floatToIntBits(value);
        return (short) ((bits + 0x7FFF + ((bits >>> 16) & 1)) >>> 16);
    }

    /** Rounds to nearest, ties to even, and saturates. NaN becomes 0. */
    private static byte toInt8(float value) {
        return (byte) Math.clamp((long) Math.rint(value), Byte.MIN_VALUE, Byte.MAX_VALUE);
    }
}
