package dev.attention4j.internal.tensorcore;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.kernels.attention.Operand;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** What the kernels of a session use beside a problem's own tensors. A buffer grows when a problem needs more. */
final class ScratchMemory implements AutoCloseable {
    private final WorkQueue queue;
    private final Map<Operand, Allocation> buffers = new EnumMap<>(Operand.class);
    private long allocations;

    ScratchMemory(WorkQueue queue) {
        this.queue = queue;
    }

    /** Makes room for tensors of these shapes, and returns the buffers that had to move for it, with what they held lost. */
    Set<Operand> reserve(Map<Operand, Tensor> shapes) {
        Set<Operand> moved = EnumSet.noneOf(Operand.class);
        shapes.forEach((operand, shape) -> {
            Allocation old = buffers.get(operand);
            if (old == null || old.bytes() < Tensors.bytes(shape)) {
                queue.flush();
                Optional.ofNullable(buffers.remove(operand)).ifPresent(Allocation::close);
                buffers.put(operand, queue.allocate(Tensors.bytes(shape)));
                allocations++;
                moved.add(operand);
            }
        });
        if (moved.contains(Operand.TICKETS)) {
            queue.clear(buffers.get(Operand.TICKETS));
        }
        return moved;
    }

    boolean has(Operand operand) {
        return buffers.containsKey(operand);
    }

    /** Returns the start of a buffer, as a row-major tensor like this one. */
    Tensor view(Operand operand, Tensor like) {
        return buffers.get(operand).tensor(like.type(), like.shape());
    }

    /** Returns the whole of a buffer, as words. */
    Tensor words(Operand operand) {
        Allocation buffer = buffers.get(operand);
        return buffer.tensor(DataType.INT32, buffer.bytes() / Integer.BYTES);
    }

    /** Returns the first word of every buffer. */
    Map<Operand, Tensor> addresses() {
        Map<Operand, Tensor> addresses = new EnumMap<>(Operand.class);
        buffers.forEach((operand, buffer) -> addresses.put(operand, buffer.tensor(DataType.INT32)));
        return addresses;
    }

    long bytes() {
        long bytes = 0;
        for (Allocation buffer : buffers.values()) {
            bytes += buffer.bytes();
        }
        return bytes;
    }

    long allocations() {
        return allocations;
    }

    @Override
    public void close() {
        buffers.values().forEach(Allocation::close);
        buffers.clear();
    }
}
