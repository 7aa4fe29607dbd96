package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Reciprocal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** The host's side of the block of parameters, which is the same for every kernel. What is not set is zero. */
public final class Arguments {
    /** The most run-time words of a {@link ScoreCode}. They come last. */
    private static final int WORDS = 64;

    private static final int WORDS_OFFSET = Scalar.ALL_BYTES + Operand.values().length * Operand.BYTES;

    public static final int BYTES = WORDS_OFFSET + WORDS * Integer.BYTES;

    private final ByteBuffer block;

    public Arguments() {
        this(new byte[BYTES]);
    }

    private Arguments(byte[] bytes) {
        block = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** The kernel's side of {@link #setWords}. */
    public static I32 word(Ptx ptx, int number) {
        return ptx.intParameter(WORDS_OFFSET + number * Integer.BYTES);
    }

    public Arguments setWords(List<Integer> words) {
        for (int n = 0; n < words.size(); n++) {
            block.putInt(WORDS_OFFSET + n * Integer.BYTES, words.get(n));
        }
        return this;
    }

    public Arguments copy() {
        return new Arguments(bytes().clone());
    }

    /** The block itself, not a copy. */
    @SuppressWarnings("ByteBufferBackingArray")
    public byte[] bytes() {
        return block.array();
    }

    public long address(Operand operand) {
        return block.getLong(operand.addressOffset());
    }

    public int size(Operand operand, int axis) {
        return block.getInt(operand.sizeOffset(axis));
    }

    /** In bytes. */
    public long stride(Operand operand, int axis) {
        return block.getLong(operand.strideOffset(axis));
    }

    public Arguments set(Scalar scalar, long value) {
        block.putLong(scalar.offset(), value);
        if (value > 0 && value <= Integer.MAX_VALUE) {
            Reciprocal reciprocal = Reciprocal.of((int) value);
            block.putInt(scalar.offset() + Scalar.MULTIPLIER, reciprocal.multiplier());
            block.putInt(scalar.offset() + Scalar.SHIFT, reciprocal.shift());
        }
        return this;
    }

    public Arguments setFloat(Scalar scalar, double value) {
        return set(scalar, Float.floatToRawIntBits((float) value));
    }

    public Arguments set(Operand operand, long address) {
        block.putLong(operand.addressOffset(), address);
        return this;
    }

    public Arguments setAxis(Operand operand, int axis, long size, long strideBytes) {
        block.putLong(operand.strideOffset(axis), strideBytes);
        block.putInt(operand.sizeOffset(axis), Math.toIntExact(size));
        return this;
    }
}
