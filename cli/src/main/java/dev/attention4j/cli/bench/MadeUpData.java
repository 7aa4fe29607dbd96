package dev.attention4j.cli.bench;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Workers;
import dev.attention4j.internal.problem.Slot;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/**
 * Random inputs and room for outputs, made fast and kept from one workload to the next. A tensor lasts until the next
 * one is made for its slot. Each input repeats a random block whose length is a prime of its own, so that no two rows,
 * heads or batches are alike.
 */
public final class MadeUpData implements Workload.Source, AutoCloseable {
    private static final Map<Slot, Integer> PERIODS = Map.of(
            Slot.Q,
            262_147,
            Slot.K,
            262_151,
            Slot.V,
            262_153,
            Slot.DOUT,
            262_187,
            Slot.MASK,
            1_048_583,
            Slot.K_SCALE,
            4099,
            Slot.V_SCALE,
            4111);

    /** The deviation of 8-bit elements, which their scales about undo. */
    private static final float QUANTIZED_SPREAD = 32;

    private static final int HEAD_SHIFTS = 251;
    private static final int ROWS_A_TASK = 256;
    private static final long PIECE = 1 << 22;

    private final Map<Slot, ReusedMemory> buffers = new EnumMap<>(Slot.class);

    /** What each buffer was last filled for. */
    private final Map<Slot, Object> contents = new EnumMap<>(Slot.class);

    /** Returns values from the standard normal distribution; in 8 bits, once they are scaled. */
    @Override
    public Tensor make(Slot slot, DataType type, long... shape) {
        Tensor tensor = room(slot, type, shape);
        if (!type.equals(contents.put(slot, type))) {
            var random = new SplittableRandom(PERIODS.get(slot));
            float[] block = new float[PERIODS.get(slot)];
            for (int n = 0; n < block.length; n++) {
                block[n] = slot.axes() == Slot.Axes.SCALES
                        ? random.nextFloat(0.5f, 1.5f) / QUANTIZED_SPREAD
                        : (float) random.nextGaussian() * (type.isFloat() ? 1 : QUANTIZED_SPREAD);
            }
            repeat(Tensor.of(block).copyAs(type).memory(), tensor.memory());
        }
        return tensor;
    }

    Tensor mask(MaskPattern pattern, long[] shape) {
        Tensor mask = room(Slot.MASK, DataType.BOOL, shape);
        Object key = List.of(pattern, Arrays.toString(shape));
        if (key.equals(contents.put(Slot.MASK, key))) {
            return mask;
        }
        if (pattern == MaskPattern.RANDOM) {
            var random = new SplittableRandom(PERIODS.get(Slot.MASK));
            boolean[] block = new boolean[PERIODS.get(Slot.MASK)];
            for (int n = 0; n < block.length; n++) {
                block[n] = random.nextBoolean();
            }
            repeat(Tensor.copyOf(block).memory(), mask.memory().asSlice(0, mask.elements()));
        } else {
            fillTriangles(mask, pattern == MaskPattern.PER_HEAD ? HEAD_SHIFTS : 1);
        }
        return mask;
    }

    /** Returns a tensor full of NaN, so that an element that is not written fails its check. */
    Tensor output(Slot slot, Tensor like) {
        Tensor tensor = room(slot, like.type(), like.shape());
        MemorySegment memory =
                tensor.memory().asSlice(0, like.elements() * like.type().bytes());
        Workers.run(Workers.cores(), Math.ceilDiv(memory.byteSize(), PIECE), () -> piece -> {
            long from = piece * PIECE;
            memory.asSlice(from, Math.min(PIECE, memory.byteSize() - from)).fill((byte) -1);
        });
        return tensor;
    }

    @Override
    public void close() {
        buffers.values().forEach(ReusedMemory::close);
        contents.clear();
    }

    private Tensor room(Slot slot, DataType type, long[] shape) {
        ReusedMemory buffer = buffers.computeIfAbsent(slot, _ -> new ReusedMemory());
        if (buffer.grow(Tensor.placeholder(type, shape).elements() * type.bytes())) {
            contents.remove(slot);
        }
        return Tensor.wrap(type, buffer.memory(), shape);
    }

    private static void repeat(MemorySegment block, MemorySegment target) {
        Workers.run(Workers.cores(), Math.ceilDiv(target.byteSize(), block.byteSize()), () -> copy -> {
            long at = copy * block.byteSize();
            MemorySegment.copy(block, 0, target, at, Math.min(block.byteSize(), target.byteSize() - at));
        });
    }

    /** Shows each query the keys up to its position, plus the number of its head modulo {@code shifts}. */
    private static void fillTriangles(Tensor mask, int shifts) {
        long queries = mask.size(2);
        long keys = mask.size(3);
        long rows = mask.elements() / keys;
        MemorySegment step = Tensor.allocate(DataType.BOOL, 2 * keys).memory();
        step.asSlice(0, keys).fill((byte) 1);
        Workers.run(Workers.cores(), Math.ceilDiv(rows, ROWS_A_TASK), () -> task -> {
            for (long row = task * ROWS_A_TASK; row < Math.min(rows, (task + 1) * ROWS_A_TASK); row++) {
                long shown = Math.clamp(row % queries + keys - queries + 1 + row / queries % shifts, 0, keys);
                MemorySegment.copy(step, keys - shown, mask.memory(), row * keys, keys);
            }
        });
    }
}
