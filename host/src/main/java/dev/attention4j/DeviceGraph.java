package dev.attention4j;

import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.internal.memory.Reclaimer;
import dev.attention4j.internal.memory.WorkQueue;
import java.lang.ref.Cleaner;

/**
 * Captured work, which runs again with one call: a CUDA graph. A replay reads the tensors on the device, lengths and page
 * tables too, as they are then. Any thread may use it.
 */
public final class DeviceGraph implements AutoCloseable {
    private final DeviceStream stream;
    private final WorkQueue.Recording recording;
    private final Cleaner.Cleanable closing;
    private boolean closed;

    DeviceGraph(DeviceStream stream, WorkQueue.Recording recording) {
        this.stream = stream;
        this.recording = recording;
        closing = Reclaimer.whenDropped(this, recording::close);
    }

    /**
     * Enqueues the work on the stream that captured it.
     *
     * @throws IllegalStateException if that, or anything that the work uses, is closed
     */
    public synchronized void replay() {
        requireState(!closed, "this graph is closed");
        recording.replay();
    }

    /** Waits for the device, and frees the scratch memory of the work. A second call does nothing. */
    @Override
    public synchronized void close() {
        stream.queue.place().requireNoCapture();
        closed = true;
        closing.clean();
    }
}
