package dev.attention4j.internal.engine;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.AttentionException;
import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Reclaimer;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.internal.memory.WorkQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.Optional;

/** The host, as the place of tensors and streams where there is no card. Its memory is ordinary, and its work runs at once. */
public record HostPlace(Device device) implements Place {
    public static final HostPlace PROCESSOR = new HostPlace(new HostDevice(Engine.CPU, Map.of()));

    @Override
    @SuppressWarnings("MustBeClosedChecker") // The result owns the arena.
    public Allocation allocate(long bytes) {
        if (bytes > device.memoryBytes()) {
            throw new AttentionException(
                    "cannot allocate " + bytes + " bytes, since this machine has " + device.memoryBytes());
        }
        Arena arena = Arena.ofShared();
        MemorySegment memory = Segments.allocate(arena, bytes, () -> "a tensor");
        return new Allocation(this, 0, bytes, Optional.of(memory), Reclaimer.HOST, arena::close);
    }

    @Override
    public Allocation allocatePinned(long bytes) {
        return allocate(bytes);
    }

    @Override
    public WorkQueue newQueue() {
        return new HostQueue(this);
    }

    @Override
    public WorkQueue wrap(long stream) {
        require(stream == 0, () -> device.id() + " has no CUDA streams, but the handle is " + stream);
        return newQueue();
    }

    @Override
    public WorkQueue defaultQueue() {
        return newQueue();
    }

    @Override
    public WorkQueue sideQueue() {
        return newQueue();
    }

    @Override
    public void requireNoCapture() {}

    @Override
    public void synchronize() {}
}
