package dev.attention4j.internal.tensorcore;

import dev.attention4j.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/**
 * Device memory for one 4-D tensor at a time, which lies at its start in row-major order.
 *
 * @param granule each row is padded to a multiple of this many elements, with zeros if no kernel writes the tensor
 */
record Buffer(Resources resources, long address, int granule) {
    /** What crosses through host memory of our own does so in pieces of at most this size. */
    private static final long PIECE_BYTES = 4 << 20;

    /** The shape of a buffer. */
    record Size(Tensor like, int granule) {
        long elements() {
            return like.size(0) * like.size(1) * like.size(2) * pitch(like, granule);
        }

        Buffer allocate(Resources resources) {
            long bytes = elements() * like.type().bytes();
            long address = resources.allocate(bytes);
            if (pitch(like, granule) != like.size(3)) {
                resources.context().clear(address, bytes, resources.stream());
            }
            return new Buffer(resources, address, granule);
        }
    }

    /** Returns the tensor on the device that has the type and shape of {@code like}. */
    Tensor view(Tensor like) {
        long pitch = pitch(like, granule);
        long[] strides = {like.size(1) * like.size(2) * pitch, like.size(2) * pitch, pitch, 1};
        return Tensor.onDevice(like.type(), address, like.shape(), strides);
    }

    /** Enqueues a copy of a host tensor, which may change as soon as this returns. */
    void upload(Tensor source) {
        Tensor target = view(source);
        if (isPlain(source, target) && span(target) > PIECE_BYTES) {
            resources.upload(source.memory().asSlice(source.origin(), span(target)), address);
            // The caller may have page-locked the source, which the card then reads later.
            resources.synchronize();
            return;
        }
        inPieces(source, target, (host, device) -> {
            try (Arena arena = Arena.ofConfined()) {
                Tensor staged = staged(arena, device);
                staged.copyFrom(host);
                resources.upload(staged.memory(), device.origin());
            }
        });
    }

    /** Waits, and copies the tensor that is like {@code like} to one of its shape on the host. */
    void download(Tensor like, Tensor target) {
        Tensor source = view(like);
        if (isPlain(target, source)) {
            resources.download(address, target.memory().asSlice(target.origin(), span(source)));
            return;
        }
        inPieces(target, source, (host, device) -> {
            try (Arena arena = Arena.ofConfined()) {
                Tensor staged = staged(arena, device);
                resources.download(device.origin(), staged.memory());
                host.copyFrom(staged);
            }
        });
    }

    private static boolean isPlain(Tensor host, Tensor device) {
        return host.elements() > 0
                && host.type() == device.type()
                && host.memory().isNative()
                && host.isContiguous()
                && device.isContiguous();
    }

    private static void inPieces(Tensor host, Tensor device, BiConsumer<Tensor, Tensor> move) {
        if (device.elements() == 0) {
            return;
        }
        if (span(device) <= PIECE_BYTES) {
            move.accept(host, device);
            return;
        }
        int axis = IntStream.range(0, 4)
                .filter(a -> device.size(a) > 1)
                .findFirst()
                .orElseThrow();
        long size = device.size(axis);
        inPieces(host.slice(axis, 0, size / 2), device.slice(axis, 0, size / 2), move);
        inPieces(host.slice(axis, size / 2, size), device.slice(axis, size / 2, size), move);
    }

    /** Returns zeros on the host that lie as a tensor on the device does. */
    private static Tensor staged(Arena arena, Tensor device) {
        MemorySegment memory = arena.allocate(span(device), Alignment.WIDEST);
        long[] strides = IntStream.range(0, 4).mapToLong(device::stride).toArray();
        return Tensor.wrap(device.type(), memory, 0, device.shape(), strides);
    }

    /** Returns the bytes from the first element to the end of the last. */
    private static long span(Tensor device) {
        long last = IntStream.range(0, 4)
                .mapToLong(axis -> (device.size(axis) - 1) * device.stride(axis))
                .sum();
        return (last + 1) * device.type().bytes();
    }

    private static long pitch(Tensor like, int granule) {
        return Math.ceilDiv(like.size(3), granule) * granule;
    }
}
