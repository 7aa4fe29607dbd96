package dev.attention4j.internal.tensorcore;

import dev.attention4j.Tensor;
import dev.attention4j.internal.cuda.Context;
import dev.attention4j.internal.memory.Geometry;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/** A caller's 4-D tensor on a card, in poisoned memory of exactly its size, with its mirror on the host. */
record Placement(Context context, long address, Tensor host) {
    /**
     * How tensors lie.
     *
     * @param skew the elements before the first
     * @param step the elements from one column to the next; if negative, all axes run backwards
     */
    record Layout(int skew, int step) {}

    static Placement of(Context context, Tensor like, Layout layout) {
        Geometry dense = Geometry.rowMajor(like.shape());
        long[] strides = IntStream.range(0, 4)
                .mapToLong(axis -> dense.stride(axis) * layout.step)
                .toArray();
        Geometry geometry = Geometry.of(like.shape(), strides);
        long origin = layout.skew - geometry.lowestOffset();
        int bytes = like.type().bytes();
        MemorySegment memory = Arena.ofAuto().allocate((origin + geometry.highestOffset() + 1) * bytes);
        Tensor host = Tensor.wrap(like.type(), memory.fill((byte) -1), origin * bytes, like.shape(), strides);
        var placement = new Placement(context, context.allocate(memory.byteSize()), host);
        placement.upload();
        return placement;
    }

    Tensor onDevice() {
        long[] strides = IntStream.range(0, 4).mapToLong(host::stride).toArray();
        return Tensor.onDevice(host.type(), address + host.origin(), host.shape(), strides);
    }

    void write(Tensor values) {
        host.copyFrom(values);
        upload();
    }

    Tensor read() {
        through((pinned, bytes) -> {
            context.copy(address, pinned.address(), bytes, 0);
            context.synchronize();
            host.memory().copyFrom(pinned.memory());
        });
        return host;
    }

    private void upload() {
        through((pinned, bytes) -> {
            pinned.memory().copyFrom(host.memory());
            context.copy(pinned.address(), address, bytes, 0);
            context.synchronize();
        });
    }

    private void through(BiConsumer<Context.Pinned, Long> copy) {
        Context.Pinned pinned = context.allocatePinned(host.memory().byteSize(), Arena.global());
        context.synchronize();
        copy.accept(pinned, host.memory().byteSize());
        context.freePinned(pinned.address());
    }
}
