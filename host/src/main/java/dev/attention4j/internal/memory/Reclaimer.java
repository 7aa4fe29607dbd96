package dev.attention4j.internal.memory;

import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Frees native memory whose owner was dropped unclosed. The garbage collector does not feel such memory, so this asks for
 * a collection whenever there is more than a budget of it, and twice as much as the last one left. Safe between threads.
 */
public final class Reclaimer {
    /** Half of what the JVM allows off the heap by default. */
    public static final Reclaimer HOST = new Reclaimer(Runtime.getRuntime().maxMemory() / 2);

    private static final Cleaner CLEANER = Cleaner.create();
    private static final int GARBAGE_BYTES = 64 << 10;
    private static final long PATIENCE_MILLIS = 1000;

    @SuppressWarnings("UnusedVariable") // Keeps the compiler from dropping the allocations.
    private static volatile byte[] garbage;

    private final long budget;
    private long held;
    private long leastHeld;

    public Reclaimer(long budget) {
        this.budget = budget;
    }

    /** Runs an action once: when the result is cleaned, or after the owner, which it must not refer to, is gone. */
    public static Cleaner.Cleanable whenDropped(Object owner, Runnable action) {
        return CLEANER.register(owner, action);
    }

    /** The same for an action that frees so many bytes. */
    public Cleaner.Cleanable whenDropped(Object owner, long bytes, Runnable free) {
        if (add(bytes)) {
            collect();
        }
        return whenDropped(owner, () -> {
            add(-bytes);
            free.run();
        });
    }

    /** Brings a collection about, and gives the cleaning that follows a moment. */
    public static void collect() {
        var cleaned = new CountDownLatch(1);
        var canary = new WeakReference<>(new Object());
        whenDropped(new Object(), cleaned::countDown);
        System.gc();
        // Where explicit collections are switched off, only garbage brings one.
        for (long left = Runtime.getRuntime().maxMemory(); left > 0 && !canary.refersTo(null); left -= GARBAGE_BYTES) {
            garbage = new byte[GARBAGE_BYTES];
        }
        try {
            boolean _ = cleaned.await(PATIENCE_MILLIS, TimeUnit.MILLISECONDS);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    /** Returns whether a collection is due. */
    private synchronized boolean add(long bytes) {
        held += bytes;
        boolean due = bytes > 0 && held - bytes > Math.max(budget, 2 * leastHeld);
        leastHeld = due ? held : Math.min(leastHeld, held);
        return due;
    }
}
