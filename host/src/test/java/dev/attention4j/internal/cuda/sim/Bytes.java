package dev.attention4j.internal.cuda.sim;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Unsigned little-endian values of 1, 2 or 4 bytes in an array. */
final class Bytes {
    /** A NaN in every floating-point type. */
    static final byte POISON = -1;

    private static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

    private Bytes() {}

    static int get(byte[] bytes, int at, int size) {
        return size >= 4
                ? (int) INTS.get(bytes, at)
                : (bytes[at] & 0xFF) | (size == 2 ? (bytes[at + 1] & 0xFF) << 8 : 0);
    }

    static void put(byte[] bytes, int at, int size, int value) {
        for (int n = 0; n < Math.min(size, 4); n++) {
            bytes[at + n] = (byte) (value >>> (8 * n));
        }
    }
}
