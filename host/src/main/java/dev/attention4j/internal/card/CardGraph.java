package dev.attention4j.internal.card;

import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.WorkQueue;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Set;

/** A CUDA graph, with the memory that it uses and the things that live as long as it does. */
final class CardGraph implements WorkQueue.Recording {
    private final CardQueue queue;
    private final Set<Allocation> used = new HashSet<>();
    private final Deque<Runnable> closers = new ArrayDeque<>();

    private long handle;

    CardGraph(CardQueue queue) {
        this.queue = queue;
    }

    void uses(Allocation allocation) {
        used.add(allocation.owner());
    }

    void whenDone(Runnable close) {
        closers.push(close);
    }

    void captured(long graph) {
        handle = graph;
        whenDone(() -> queue.place().context().destroyGraph(graph));
    }

    @Override
    public void replay() {
        synchronized (queue) {
            requireState(!queue.isCapturing(), "a graph cannot be replayed in a capture");
            queue.holding(used, () -> queue.place().context().launchGraph(handle, queue.handle()));
        }
    }

    @Override
    public synchronized void close() {
        queue.forget(this);
        queue.place().afterAllWork(() -> {
            while (!closers.isEmpty()) {
                Card.quietly(closers.pop());
            }
        });
    }
}
