package dev.attention4j.cli.files;

import static dev.attention4j.cli.files.BadFileException.require;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Float8;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.function.DoubleConsumer;

/** A tensor as a file holds it, which may be in a type or byte order that the library does not take. */
public final class StoredTensor {
    private final Header header;
    private final MemorySegment data;
    private final boolean swapped;

    StoredTensor(Header header, MemorySegment data) {
        header.requireBytes(data.byteSize());
        this.header = header;
        this.data = data;
        this.swapped = header.order() != ByteOrder.nativeOrder();
    }

    public StoredType type() {
        return header.type();
    }

    /** Returns a view of the file where the library can read it as it is, and a converted copy otherwise. */
    public Tensor toTensor() {
        DataType type = type().loaded();
        if (StoredType.of(type) == type() && (!swapped || type.bytes() == 1)) {
            return view(type, data);
        }
        long count = header.elements();
        MemorySegment copy = Tensor.allocate(type, count).memory();
        for (long n = 0; n < count; n++) {
            switch (type) {
                case FLOAT32 -> copy.setAtIndex(JAVA_FLOAT, n, narrow(value(n)));
                case FLOAT16, BFLOAT16 -> copy.setAtIndex(JAVA_SHORT, n, (short) bits(n));
                case INT64 -> copy.setAtIndex(JAVA_LONG, n, integer(n));
                default -> copy.setAtIndex(JAVA_INT, n, (int) integer(n));
            }
        }
        return view(type, copy);
    }

    /** Returns int8 elements as they are, which as keys and values they must stay. */
    public Tensor toInt8() {
        return view(DataType.INT8, data);
    }

    /** Returns bool and uint8 elements as they are, and other integers if each is 0 or 1. */
    public Tensor toBooleans() {
        if (type() == StoredType.BOOL || type() == StoredType.U8) {
            return view(DataType.BOOL, data);
        }
        long count = header.elements();
        MemorySegment copy = Tensor.allocate(DataType.BOOL, count).memory();
        for (long n = 0; n < count; n++) {
            long value = integer(n);
            if (value != 0 && value != 1) {
                throw new BadFileException("an integer mask may hold only 0 and 1, but this one holds " + value);
            }
            copy.set(JAVA_BYTE, n, (byte) value);
        }
        return view(DataType.BOOL, copy);
    }

    /** Visits each value, in the order of the file. */
    public void forEach(DoubleConsumer action) {
        for (long n = 0, count = header.elements(); n < count; n++) {
            action.accept(value(n));
        }
    }

    @Override
    public String toString() {
        return header.toString();
    }

    private Tensor view(DataType type, MemorySegment memory) {
        return Tensor.wrap(type, memory, 0, header.sizes(), header.strides());
    }

    private double value(long n) {
        return switch (type()) {
            case F64 -> Double.longBitsToDouble(bits(n));
            case F32 -> Float.intBitsToFloat((int) bits(n));
            case F16 -> Float.float16ToFloat((short) bits(n));
            case BF16 -> Float.intBitsToFloat((int) bits(n) << 16);
            case F8_E4M3 -> Float8.widen((byte) bits(n));
            default -> (double) integer(n);
        };
    }

    private long integer(long n) {
        long bits = bits(n);
        return switch (type()) {
            case U8 -> bits & 0xFF;
            case U16 -> bits & 0xFFFF;
            case U32 -> bits & 0xFFFFFFFFL;
            case U64 -> {
                require(bits >= 0, () -> "holds " + Long.toUnsignedString(bits) + ", which int64 cannot");
                yield bits;
            }
            default -> bits;
        };
    }

    /** Returns an element's bits, with the highest repeated above them. */
    private long bits(long n) {
        int bytes = type().bytes();
        long bits = switch (bytes) {
            case 1 -> data.get(JAVA_BYTE, n);
            case 2 -> data.getAtIndex(JAVA_SHORT_UNALIGNED, n);
            case 4 -> data.getAtIndex(JAVA_INT_UNALIGNED, n);
            default -> data.getAtIndex(JAVA_LONG_UNALIGNED, n);
        };
        return swapped ? Long.reverseBytes(bits) >> (Long.SIZE - Byte.SIZE * bytes) : bits;
    }

    /** Rounds to float32. The lowest float64, with which people fill masks, stays the lowest finite value. */
    private static float narrow(double value) {
        if (value == -Double.MAX_VALUE) {
            return -Float.MAX_VALUE;
        }
        if (Double.isFinite(value) && !Float.isFinite((float) value)) {
            throw new BadFileException("holds " + value + ", which float32 cannot");
        }
        return (float) value;
    }
}
