package dev.attention4j.internal.memory;

import dev.attention4j.Device;
import dev.attention4j.Tensor;
import java.util.List;

/** Where tensors lie and work runs: a card, or the host. Safe between threads. */
public interface Place {
    Device device();

    /** Returns memory that any queue may use. Closing it waits for all their work. */
    Allocation allocate(long bytes);

    /** The same on the host, where the device reaches it fastest. */
    Allocation allocatePinned(long bytes);

    WorkQueue newQueue();

    /** Returns a queue on a stream that someone else owns. */
    WorkQueue wrap(long stream);

    /** Returns the queue of calls that name none. Nobody closes it. */
    WorkQueue defaultQueue();

    /** Returns a queue that is never captured, for work that must be done now. Nobody closes it. */
    WorkQueue sideQueue();

    /** Throws {@link IllegalStateException} if this thread is capturing, and so may not wait. */
    void requireNoCapture();

    /** Waits for all queues. */
    void synchronize();

    /** Waits for all queues, and frees something. After a fault on a card it frees what it still can. */
    default void afterAllWork(Runnable free) {
        free.run();
    }

    /** Copies after all that any queue holds, and waits. */
    default void copy(Tensor source, Tensor target) {
        synchronize();
        WorkQueue queue = sideQueue();
        synchronized (queue) {
            queue.copy(List.of(new Transfer(source, target)));
            queue.synchronize();
        }
    }

    /** Leaves nothing behind in a place that is only borrowed. */
    default void close() {}
}
