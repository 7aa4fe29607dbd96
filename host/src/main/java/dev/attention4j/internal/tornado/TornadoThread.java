package dev.attention4j.internal.tornado;

import dev.attention4j.AttentionException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * The one thread that calls TornadoVM. Its plans are not safe to run side by side, and it keeps a queue for each thread
 * and changes that thread's CUDA context.
 */
final class TornadoThread {
    /** A driver's compiler runs on this stack, and NVIDIA's for OpenCL overflows Java's usual megabyte. */
    private static final long STACK_BYTES = 256 << 20;

    /** How long each side polls before it sleeps. Waking the two took 75 us of each call, beside an H200. */
    private static final long POLL_NANOS = 500_000;

    private static final ThreadFactory FACTORY = Thread.ofPlatform()
            .daemon()
            .stackSize(STACK_BYTES)
            .name("attention4j-tornado")
            .factory();

    private static final Executor THREAD =
            new ThreadPoolExecutor(1, 1, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), FACTORY) {
                @Override
                protected void afterExecute(Runnable action, Throwable failure) {
                    poll(() -> !getQueue().isEmpty());
                }
            };

    private TornadoThread() {}

    /**
     * Runs an action and waits for it, also through an interrupt, whose status stays set.
     *
     * @param doing what the action does, to follow "TornadoVM failed to"
     * @throws AttentionException for whatever goes wrong
     */
    static <T> T get(String doing, Supplier<T> action) {
        try {
            CompletableFuture<T> result = CompletableFuture.supplyAsync(action, THREAD);
            poll(result::isDone);
            return result.join();
        } catch (CompletionException e) {
            throw new AttentionException("TornadoVM failed to " + doing + ": " + summary(e.getCause()), e.getCause());
        }
    }

    static void run(String doing, Runnable action) {
        get(doing, () -> {
            action.run();
            return action;
        });
    }

    @SuppressWarnings("ThreadPriorityCheck") // The other side may be waiting for this very core.
    private static void poll(BooleanSupplier isOver) {
        long start = System.nanoTime();
        while (!isOver.getAsBoolean() && System.nanoTime() - start < POLL_NANOS) {
            Thread.yield();
        }
    }

    /** Returns the innermost message on one line, without the colours and stack traces that TornadoVM puts in it. */
    private static String summary(Throwable failure) {
        Throwable inner = failure;
        while (inner.getCause() != null) {
            inner = inner.getCause();
        }
        String message = inner.getMessage() == null ? inner.toString() : inner.getMessage();
        return message.replaceAll("(?s)Stacktrace:.*|\\e\\[[0-9;]*m", "")
                .replaceAll("\\s+", " ")
                .strip();
    }
}
