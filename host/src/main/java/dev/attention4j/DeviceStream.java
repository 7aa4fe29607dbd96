package dev.attention4j;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.internal.memory.Reclaimer;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.plan.Planner;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Work that runs in order on one device. A {@link DeviceArena} makes it, and {@link Options#withStream} gives it to
 * calls. Any thread may use it; calls take turns.
 */
public final class DeviceStream implements AutoCloseable {
    private static final AtomicLong NUMBERS = new AtomicLong();

    final WorkQueue queue;
    private final long number = NUMBERS.incrementAndGet();
    private final Cleaner.Cleanable closing;

    DeviceStream(Planner planner, WorkQueue queue) {
        this.queue = queue;
        closing = Reclaimer.whenDropped(this, () -> {
            planner.forget(queue);
            queue.close();
        });
    }

    public Device device() {
        return queue.place().device();
    }

    /** Returns the {@code CUstream}, for other libraries to enqueue on; 0 on the CPU. */
    public long handle() {
        return queue.share();
    }

    /**
     * Copies as {@link Tensor#copyFrom} does, after the earlier work. Among the card's own tensors and pinned ones, this
     * only enqueues. Ordinary host memory has been read, or written, when it returns.
     */
    public void copy(Tensor source, Tensor target) {
        Tensor from = source.broadcastTo(target.shape());
        try {
            queue.submit(() -> {
                Tensors.requireUsable("the source", from);
                Tensors.requireWritable("the target", target);
                queue.copy(List.of(new Transfer(from, target)));
                queue.flush();
                if (queue.owesTheHost()) {
                    queue.synchronize();
                }
            });
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Makes later work here wait for all that another stream of this device holds now. The host does not wait. */
    public void waitFor(DeviceStream other) {
        require(
                device().equals(other.device()),
                () -> "a stream on " + device().id() + " cannot wait for one on "
                        + other.device().id());
        queue.waitFor(other.queue);
    }

    /**
     * Records what an action enqueues here, on this thread, and runs none of it. The action may make any call that only
     * enqueues; one that would wait is an {@link IllegalStateException}.
     */
    public DeviceGraph capture(Runnable action) {
        return new DeviceGraph(this, queue.capture(action));
    }

    /** Waits for all its work, and throws {@link AttentionException} if some failed. */
    public void synchronize() {
        queue.synchronize();
    }

    /** Waits for its work, and closes its graphs too. A second call does nothing. */
    @Override
    public void close() {
        queue.place().requireNoCapture();
        closing.clean();
    }

    @Override
    public String toString() {
        return "stream " + number + " on " + device().id();
    }
}
