package dev.attention4j.internal.base;

import dev.attention4j.AttentionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongConsumer;
import java.util.function.Supplier;

/** Runs numbered tasks on the host's cores. */
public final class Workers {
    private static final Executor POOL = Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("attention4j-", 1).factory());

    private Workers() {}

    public static int cores() {
        return Runtime.getRuntime().availableProcessors();
    }

    /**
     * Hands tasks 0 to {@code tasks - 1}, in that order, to whichever of the threads is free; the caller is one of them.
     * Each thread gets its own worker, which may hold scratch memory. When this returns or throws, no task is running.
     *
     * @throws AttentionException if the caller is interrupted; its interrupt status stays set
     */
    public static void run(int threads, long tasks, Supplier<? extends LongConsumer> workers) {
        Thread caller = Thread.currentThread();
        var next = new AtomicLong();
        var failure = new AtomicReference<Throwable>();
        var finished = new Semaphore(0);
        Runnable drain = () -> {
            try {
                LongConsumer worker = workers.get();
                for (long task; failure.get() == null && (task = next.getAndIncrement()) < tasks; ) {
                    if (caller.isInterrupted()) {
                        throw new AttentionException("interrupted");
                    }
                    worker.accept(task);
                }
            } catch (RuntimeException | Error e) {
                failure.compareAndSet(null, e);
            } finally {
                finished.release();
            }
        };
        int started = 1;
        try {
            for (; started < Math.min(threads, tasks); started++) {
                POOL.execute(drain);
            }
        } finally {
            drain.run();
            finished.acquireUninterruptibly(started);
        }
        if (failure.get() instanceof Error error) {
            throw error;
        }
        if (failure.get() instanceof RuntimeException exception) {
            throw exception;
        }
    }
}
