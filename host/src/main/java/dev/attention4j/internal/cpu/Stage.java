package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Elements;
import java.lang.foreign.MemorySegment;

/**
 * Moves rows between tensors and float scratch memory, so that kernels meet no type, stride, alignment or 64-bit offset.
 * Rows are named by their byte offsets.
 */
final class Stage {
    private final Matrix floats;

    /** The bits of 16-bit rows, laid out as {@link #floats}, so that C2 vectorises the one loop that widens them. */
    private short[] halves = new short[0];

    /** Those of 8-bit rows, with a line to spare. */
    private byte[] codes = new byte[0];

    private DataType type;

    /** Makes room for {@code capacity} whole rows. */
    Stage(int capacity, int columns) {
        floats = Matrix.padded(capacity, columns);
    }

    /** Gets ready for rows of a type. */
    void expect(DataType next) {
        type = next;
        if (type != DataType.FLOAT32 && type != DataType.INT8 && halves.length == 0) {
            halves = new short[floats.values.length];
        }
        if (type.bytes() == Byte.BYTES && codes.length == 0) {
            codes = new byte[floats.values.length + KERNELS.line()];
        }
    }

    /** Copies {@code count} rows that follow each other in a tensor, to the places from {@code row} on. */
    void fetch(int row, Tensor tensor, long offset, int count) {
        expect(tensor.type());
        if (tensor.stride(3) == 1 && floats.rowStep == floats.columns && tensor.stride(2) == floats.columns) {
            fetchElements(row, tensor, offset, count * floats.columns);
        } else {
            long rowBytes = tensor.stride(2) * type.bytes();
            for (int n = 0; n < count; n++) {
                fetchElements(row + n, tensor, offset + n * rowBytes, floats.columns);
            }
        }
    }

    /** Copies {@code count} elements along the last axis, to the start of a row. */
    private void fetchElements(int row, Tensor tensor, long offset, int count) {
        MemorySegment memory = tensor.memory();
        long columnBytes = tensor.stride(3) * type.bytes();
        boolean contiguous = columnBytes == type.bytes();
        int at = floats.at(row, 0);
        if (type == DataType.FLOAT32 && contiguous) {
            MemorySegment.copy(memory, JAVA_FLOAT_UNALIGNED, offset, floats.values, at, count);
        } else if (type.bytes() == Short.BYTES && contiguous) {
            MemorySegment.copy(memory, JAVA_SHORT_UNALIGNED, offset, halves, at, count);
        } else if (contiguous) {
            MemorySegment.copy(memory, JAVA_BYTE, offset, codes, at, count);
        } else if (type == DataType.FLOAT32) {
            for (int n = 0; n < count; n++) {
                floats.values[at + n] = memory.get(JAVA_FLOAT_UNALIGNED, offset + n * columnBytes);
            }
        } else if (type.bytes() == Short.BYTES) {
            for (int n = 0; n < count; n++) {
                halves[at + n] = memory.get(JAVA_SHORT_UNALIGNED, offset + n * columnBytes);
            }
        } else {
            for (int n = 0; n < count; n++) {
                codes[at + n] = memory.get(JAVA_BYTE, offset + n * columnBytes);
            }
        }
    }

    /**
     * Returns the first rows that were fetched, padded with zeros. They last until the next fetch. Those of e4m3 are in
     * units of {@link Kernels#FLOAT8_UNIT}.
     */
    Matrix fetched(int rows) {
        int count = floats.at(rows, 0);
        switch (type) {
            case FLOAT32 -> {}
            case FLOAT16 -> widenFloat16(halves, floats.values, count);
            case BFLOAT16 -> KERNELS.widenBfloat16(halves, floats.values, count);
            case INT8 -> KERNELS.widenInt8(codes, floats.values, count);
            case FLOAT8_E4M3 -> {
                KERNELS.widenFloat8(codes, halves, count);
                widenFloat16(halves, floats.values, count);
            }
            case BOOL, INT32, INT64 -> throw new IllegalStateException("no operand has rows of " + type);
        }
        return floats.rows(0, rows);
    }

    /** Returns all its scratch rows, in which to gather what is to be stored. */
    Matrix room() {
        return floats;
    }

    /** Writes a contiguous row of a matrix to a tensor. */
    void store(Matrix source, int row, Tensor tensor, long offset) {
        expect(tensor.type());
        MemorySegment memory = tensor.memory();
        long columnBytes = tensor.stride(3) * type.bytes();
        int at = source.at(row, 0);
        int count = floats.columns;
        if (columnBytes != type.bytes()) {
            for (int n = 0; n < count; n++) {
                Elements.put(type, memory, offset + n * columnBytes, source.values[at + n]);
            }
        } else if (type == DataType.FLOAT32) {
            MemorySegment.copy(source.values, at, memory, JAVA_FLOAT_UNALIGNED, offset, count);
        } else {
            narrow(source.values, at, count);
            MemorySegment.copy(halves, 0, memory, JAVA_SHORT_UNALIGNED, offset, count);
        }
    }

    private void narrow(float[] values, int at, int count) {
        if (type == DataType.FLOAT16) {
            for (int n = 0; n < count; n++) {
                halves[n] = Float.floatToFloat16(values[at + n]);
            }
        } else {
            for (int n = 0; n < count; n++) {
                halves[n] = Elements.toBfloat16(values[at + n]);
            }
        }
    }

    private static void widenFloat16(short[] halves, float[] floats, int count) {
        for (int n = 0; n < count; n++) {
            floats[n] = Float.float16ToFloat(halves[n]);
        }
    }
}
