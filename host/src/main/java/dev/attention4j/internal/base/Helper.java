package dev.attention4j.internal.base;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;

/**
 * A pooled thread of {@link Workers}. An executor would allocate for each hand-over, and could not take back work that a
 * sleeping thread has not begun.
 */
final class Helper {
    /** About what it costs to sleep and be woken. A thread spins this long first, so calls in a row find it awake. */
    static final long SPIN_NANOS = 50_000;

    private static final long LINGER_NANOS = Duration.ofMinutes(1).toNanos();
    private static final ThreadFactory THREADS = Thread.ofPlatform()
            .daemon()
            .inheritInheritableThreadLocals(false)
            .name("attention4j-", 1)
            .factory();

    /** Those that no caller has hired, the last one dismissed on top. */
    private static final Deque<Helper> IDLE = new ArrayDeque<>();

    private enum State {
        FREE,
        ASKED,
        WORKING
    }

    private final AtomicReference<State> state = new AtomicReference<>(State.FREE);
    private final Thread thread = THREADS.newThread(this::serve);

    /** Set before the state becomes ASKED. */
    private Workers run;

    /** The one that its caller hired before it. */
    private Helper colleague;

    private Helper() {}

    /** Asks a thread to help with a run, and returns it as the head of a list of those already hired, or null. */
    static Helper hire(Workers run, Helper hired) {
        Helper helper;
        synchronized (IDLE) {
            helper = IDLE.poll();
        }
        if (helper == null) {
            helper = new Helper();
            helper.thread.start();
        }
        helper.run = run;
        helper.colleague = hired;
        helper.state.set(State.ASKED);
        LockSupport.unpark(helper.thread);
        return helper;
    }

    /** Waits for those in a list that have begun to work, and returns all to the pool. */
    static void dismiss(Helper hired) {
        for (Helper helper = hired; helper != null; ) {
            helper.state.compareAndSet(State.ASKED, State.FREE);
            for (long start = System.nanoTime(); helper.state.get() != State.FREE; ) {
                pause(start, SPIN_NANOS);
            }
            Helper next = helper.colleague;
            helper.run = null;
            helper.colleague = null;
            synchronized (IDLE) {
                IDLE.push(helper);
            }
            helper = next;
        }
    }

    private void serve() {
        long spinNanos = SPIN_NANOS;
        for (long idleSince = System.nanoTime(); ; ) {
            if (state.get() == State.ASKED && state.compareAndSet(State.ASKED, State.WORKING)) {
                spinNanos = run.spinNanos();
                work();
                idleSince = System.nanoTime();
            } else if (System.nanoTime() - idleSince > LINGER_NANOS && retire()) {
                return;
            } else {
                // Nothing ends a pooled thread but idleness, and an interrupt would keep it from sleeping.
                boolean _ = Thread.interrupted();
                pause(idleSince, spinNanos);
            }
        }
    }

    private void work() {
        Thread caller = run.caller();
        try {
            run.drain();
        } finally {
            state.set(State.FREE);
            LockSupport.unpark(caller);
        }
    }

    private boolean retire() {
        synchronized (IDLE) {
            return IDLE.remove(this);
        }
    }

    private static void pause(long since, long spinNanos) {
        if (System.nanoTime() - since < spinNanos) {
            Thread.onSpinWait();
        } else {
            LockSupport.parkNanos(LINGER_NANOS);
        }
    }
}
