package dev.attention4j;

import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.plan.Planner;
import java.lang.foreign.Arena;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.Supplier;

/**
 * Owns tensors and streams on one device, as an {@link Arena} owns memory: closing it waits for the device and frees them
 * all. What is dropped unclosed is freed in time by the garbage collector. Any number of threads may use it.
 *
 * <p>Where there is no NVIDIA card the device is the CPU: its tensors are ordinary host memory, and its streams do their
 * work at once. So the same program runs on both.
 */
public final class DeviceArena implements AutoCloseable {
    private final Planner planner;
    private final Place place;
    private final Deque<Runnable> closers = new ArrayDeque<>();
    private boolean closed;

    DeviceArena(Planner planner, Optional<String> id) {
        this.planner = planner;
        this.place = planner.place(id);
    }

    /** Opens an arena on the best card that {@link Engine#TENSOR_CORE} can use, or else on the CPU. */
    public static DeviceArena open() {
        return new DeviceArena(Planner.INSTALLED, Optional.empty());
    }

    /** Opens an arena for the device with this {@linkplain Device#id id}. All but {@code cuda:N} take host memory. */
    public static DeviceArena open(String deviceId) {
        return new DeviceArena(Planner.INSTALLED, Optional.of(deviceId));
    }

    /** Returns the card, or the CPU. */
    public Device device() {
        return place.device();
    }

    /**
     * Allocates row-major zeros on the device.
     *
     * @throws AttentionException if there is not enough memory
     */
    public Tensor allocate(DataType type, long... shape) {
        Allocation memory = own(type, shape, place::allocate);
        WorkQueue queue = place.sideQueue();
        if (memory.onHost().isEmpty() && memory.bytes() > 0) {
            queue.clear(memory);
            queue.synchronize();
        }
        return memory.tensor(type, shape);
    }

    /** Allocates row-major zeros on the host, in page-locked memory, which a card reads and writes directly. */
    public Tensor allocatePinned(DataType type, long... shape) {
        return own(type, shape, place::allocatePinned).tensor(type, shape);
    }

    /** Returns a row-major copy on the device of a tensor that lies anywhere, and waits for it. */
    public Tensor copyOf(Tensor source) {
        Tensor copy = own(source.type(), source.shape(), place::allocate).tensor(source.type(), source.shape());
        copy.copyFrom(source);
        return copy;
    }

    /** Returns a new stream, whose work waits for no other's. */
    public DeviceStream newStream() {
        return own(place::newQueue);
    }

    /** Returns the stream behind a framework's {@code CUstream} of this card's primary context, which stays theirs. */
    public DeviceStream wrapStream(long handle) {
        return own(() -> place.wrap(handle));
    }

    /** Waits for the device, and frees everything. A second call does nothing. */
    @Override
    public void close() {
        place.requireNoCapture();
        List<Runnable> all;
        synchronized (this) {
            closed = true;
            all = List.copyOf(closers);
            closers.clear();
        }
        all.forEach(Runnable::run);
    }

    private synchronized Allocation own(DataType type, long[] shape, LongFunction<Allocation> allocate) {
        requireState(!closed, "this arena is closed");
        Allocation memory = allocate.apply(Tensors.bytes(Tensor.placeholder(type, shape)));
        closers.addLast(memory::close);
        return memory;
    }

    private synchronized DeviceStream own(Supplier<WorkQueue> open) {
        requireState(!closed, "this arena is closed");
        var stream = new DeviceStream(planner, open.get());
        closers.addFirst(stream::close);
        return stream;
    }
}
