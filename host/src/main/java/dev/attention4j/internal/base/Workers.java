package dev.attention4j.internal.base;

import dev.attention4j.AttentionException;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import java.util.function.LongConsumer;
import java.util.function.Supplier;

/** Runs numbered tasks on the host's cores. */
public final class Workers {
    private static final int CORES = Runtime.getRuntime().availableProcessors();
    private static final AtomicLongFieldUpdater<Workers> NEXT =
            AtomicLongFieldUpdater.newUpdater(Workers.class, "next");

    private final Thread caller = Thread.currentThread();
    private final long tasks;
    private final long spinNanos;
    private final Supplier<? extends LongConsumer> workers;

    @SuppressWarnings("UnusedVariable") // Read and written through NEXT.
    private volatile long next;

    private volatile Throwable failure;

    private Workers(long tasks, long spinNanos, Supplier<? extends LongConsumer> workers) {
        this.tasks = tasks;
        this.spinNanos = spinNanos;
        this.workers = workers;
    }

    public static int cores() {
        return CORES;
    }

    /**
     * Hands tasks 0 to {@code tasks - 1}, in that order, to whichever of the threads is free; the caller is one of them.
     * Each thread gets its own worker, which may hold scratch memory. When this returns or throws, no task is running.
     * It allocates one small object, however many the threads.
     *
     * @throws AttentionException if the caller is interrupted; its interrupt status stays set
     */
    public static void run(int threads, long tasks, Supplier<? extends LongConsumer> workers) {
        run(threads, tasks, Helper.SPIN_NANOS, workers);
    }

    /** The same, with threads that stay awake for so long afterwards, since more work is about to follow. */
    public static void run(int threads, long tasks, long spinNanos, Supplier<? extends LongConsumer> workers) {
        var run = new Workers(tasks, spinNanos, workers);
        Helper helpers = null;
        try {
            for (int hired = 1; hired < Math.min(threads, tasks); hired++) {
                helpers = Helper.hire(run, helpers);
            }
        } finally {
            run.drain();
            Helper.dismiss(helpers);
        }
        if (run.failure instanceof Error error) {
            throw error;
        }
        if (run.failure instanceof RuntimeException exception) {
            throw exception;
        }
    }

    long spinNanos() {
        return spinNanos;
    }

    Thread caller() {
        return caller;
    }

    /** Runs tasks until none is left, or one has failed. */
    void drain() {
        try {
            LongConsumer worker = workers.get();
            for (long task; failure == null && (task = NEXT.getAndIncrement(this)) < tasks; ) {
                if (caller.isInterrupted()) {
                    throw new AttentionException("interrupted");
                }
                worker.accept(task);
            }
        } catch (RuntimeException | Error e) {
            fail(e);
        }
    }

    private synchronized void fail(Throwable cause) {
        if (failure == null) {
            failure = cause;
        }
    }
}
