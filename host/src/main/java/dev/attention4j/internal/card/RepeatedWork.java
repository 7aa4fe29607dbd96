package dev.attention4j.internal.card;

/**
 * Work that a queue is given again and again, on the same memory. Once it has come often enough to repay a graph it is
 * launched as one, which costs the host less than a single kernel does. For one thread at a time.
 */
public final class RepeatedWork implements AutoCloseable {
    /** A capture costs about what this many launches of a graph save. */
    private static final int PLAIN_RUNS = 8;

    private final CardQueue queue;
    private final Runnable work;
    private int runs;
    private long graph;

    /** @param work from its second run on, it must enqueue the same each time, and copy nothing from ordinary memory */
    public RepeatedWork(CardQueue queue, Runnable work) {
        this.queue = queue;
        this.work = () -> {
            work.run();
            queue.flush();
        };
    }

    public void run() {
        synchronized (queue) {
            queue.flush();
            if (graph == 0 && runs >= PLAIN_RUNS && queue.isPrivate()) {
                graph = queue.place().capture(queue.handle(), work);
            }
            if (graph == 0) {
                runs = Math.min(runs + 1, PLAIN_RUNS);
                work.run();
            } else {
                queue.place().context().launchGraph(graph, queue.handle());
            }
        }
    }

    /** What it has enqueued still runs. */
    @Override
    public void close() {
        if (graph != 0) {
            Card.quietly(() -> queue.place().context().destroyGraph(graph));
        }
    }
}
