package dev.attention4j.internal.tornado;

import dev.attention4j.AttentionException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/**
 * The one thread that calls TornadoVM. Its plans are not safe to run side by side, and it keeps a queue for each thread
 * and changes that thread's CUDA context.
 */
final class TornadoThread {
    /** A driver's compiler runs on this stack, and NVIDIA's for OpenCL overflows Java's usual megabyte. */
    private static final long STACK_BYTES = 256 << 20;

    private static final ExecutorService THREAD = Executors.newSingleThreadExecutor(Thread.ofPlatform()
            .daemon()
            .stackSize(STACK_BYTES)
            .name("attention4j-tornado")
            .factory());

    private TornadoThread() {}

    /**
     * Runs an action and waits for it, also through an interrupt, whose status stays set.
     *
     * @param doing what the action does, to follow "TornadoVM failed to"
     * @throws AttentionException for whatever goes wrong
     */
    static <T> T get(String doing, Supplier<T> action) {
        try {
            return CompletableFuture.supplyAsync(action, THREAD).join();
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
