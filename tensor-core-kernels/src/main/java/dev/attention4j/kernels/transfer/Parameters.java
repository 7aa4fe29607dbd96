package dev.attention4j.kernels.transfer;

import dev.attention4j.kernels.ptx.Reciprocal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The host's side of a block of parameters: {@link Strided} tensors and numbers, in the order that its kernel gives. */
public final class Parameters {
    private final ByteBuffer block;

    public Parameters(int tensors, int numbers) {
        block = ByteBuffer.allocate(bytes(tensors, numbers)).order(ByteOrder.LITTLE_ENDIAN);
    }

    static int bytes(int tensors, int numbers) {
        return tensors * Strided.BYTES + numbers * Long.BYTES;
    }

    /** Adds a tensor's address, which its four {@link #axis axes} must follow, or a number. */
    public Parameters add(long value) {
        block.putLong(value);
        return this;
    }

    public Parameters axis(long size, long strideBytes) {
        Reciprocal reciprocal = Reciprocal.of(Math.max(1, Math.toIntExact(size)));
        block.putLong(strideBytes).putInt((int) size).putInt(reciprocal.multiplier());
        block.putLong(reciprocal.shift());
        return this;
    }

    /** The block itself, not a copy. */
    @SuppressWarnings("ByteBufferBackingArray")
    public byte[] bytes() {
        return block.array();
    }
}
