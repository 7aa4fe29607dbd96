package dev.attention4j.internal.mask;

import static dev.attention4j.internal.base.Checks.require;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.internal.memory.Tensors;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/**
 * A mask held in a boolean tensor.
 *
 * @param given the caller's tensor
 * @param view the same with rank 4; one with several batch axes is described anew before it is read
 */
public record DenseMask(Tensor given, Tensor view) implements MaskRule {
    private static final ValueLayout.OfLong EIGHT_BYTES = JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
    private static final long LOW_BITS = 0x7F7F7F7F7F7F7F7FL;
    private static final long GATHER = 0x0102040810204080L;

    public static DenseMask of(Tensor tensor) {
        require(
                tensor.type() == DataType.BOOL,
                () -> "mask must be bool or uint8, but is " + tensor
                        + "; numbers to add to the scores are a bias, and a tokenizer's integers an attention_mask");
        Tensor view = tensor;
        while (view.rank() < 4) {
            view = view.insertAxis(0);
        }
        return new DenseMask(tensor, view);
    }

    @Override
    public boolean allows(int batch, int head, int query, int key) {
        return Elements.get(view, batch, head, query, key) != 0;
    }

    @Override
    public boolean dependsOn(Axis axis) {
        return switch (axis) {
            case BATCH -> view.stride(0) != 0;
            case HEAD -> view.stride(1) != 0;
            case QUERY -> view.stride(2) != 0;
            case KEY -> view.stride(3) != 0;
        };
    }

    @Override
    public void check(Extent extent) {
        Checks.requireOnHost("mask", view);
        extent.requireBroadcast("mask", given);
    }

    @Override
    public long bits(Block block, int row, long wanted) {
        MemorySegment memory = view.memory();
        long at = Elements.offset(view, block.batch(), block.head(), block.firstQuery() + row, block.firstKey());
        long step = view.stride(3);
        long bits = 0;
        int key = 0;
        for (; step == 1 && key + 8 <= block.keys(); key += 8) {
            bits |= nonZeroBytes(memory.get(EIGHT_BYTES, at + key)) << key;
        }
        for (; key < block.keys(); key++) {
            bits |= memory.get(JAVA_BYTE, at + key * step) == 0 ? 0 : 1L << key;
        }
        return bits;
    }

    @Override
    public boolean isShareable() {
        return !Segments.isConfined(view);
    }

    @Override
    public MaskRule onHost() {
        return Tensors.isOnCard(given)
                ? of(Tensors.onHost(Segments.withoutRepeats(given)).broadcastTo(given.shape()))
                : this;
    }

    /** Returns eight bits, one for each byte, set where the byte is not zero. */
    private static long nonZeroBytes(long bytes) {
        long tops = (((bytes & LOW_BITS) + LOW_BITS) | bytes) & ~LOW_BITS;
        return ((tops >>> 7) * GATHER) >>> 56;
    }
}
