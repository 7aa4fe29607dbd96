package dev.attention4j.sim;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * The threads of one work group. Only one runs at a time, from one barrier to the next, and then hands on. So a run is
 * repeatable, can be stepped through in a debugger, and shows a race as soon as the order of the threads is reversed.
 */
public final class WorkGroup {
    private static final int LOCAL_BYTES = 64 * 1024;
    private static final int NOBODY = -1;

    /** One thread's place in the grid, and its view of the group. */
    public final class Member {
        private final int turn;
        private int allocations;
        private int barriers;

        private Member(int turn) {
            this.turn = turn;
        }

        public int thread() {
            return reversed ? threads.length - 1 - turn : turn;
        }

        public int group() {
            return number;
        }

        public int globalThread() {
            return number * threads.length + thread();
        }

        /** Returns the group's next local array, which the first thread to ask makes. */
        public <T> T local(Class<T> type, int length, Supplier<T> poisoned) {
            if (allocations == locals.size()) {
                localBytes += 4L * length;
                if (localBytes > LOCAL_BYTES) {
                    throw new SimulationError("a work group has more than " + LOCAL_BYTES + " bytes of local memory");
                }
                locals.add(poisoned.get());
            }
            return type.cast(locals.get(allocations++));
        }

        public void barrier() {
            barriers++;
            arrive(barriers);
            handTo((turn + 1) % threads.length);
            await();
        }

        private void run(Consumer<Member> kernel) {
            try {
                await();
                kernel.accept(this);
                arrive(-1);
            } catch (RuntimeException e) {
                failure.compareAndSet(null, e);
            }
            handTo(failure.get() == null && turn + 1 < threads.length ? turn + 1 : NOBODY);
        }

        /** Checks that this thread has come to the same point as the first: a numbered barrier, or the end. */
        private void arrive(int point) {
            if (turn == 0) {
                meetingPoint = point;
            } else if (point != meetingPoint) {
                throw new SimulationError("divergent barrier: thread " + thread() + " of group " + number
                        + (point < 0 ? " ended while others wait" : " waits for threads that have ended"));
            }
        }

        private void await() {
            while (running != turn) {
                if (running == NOBODY) {
                    throw new SimulationError("another thread failed");
                }
                LockSupport.park();
            }
        }
    }

    private final int number;
    private final boolean reversed;
    private final Thread[] threads;
    private final List<Object> locals = new ArrayList<>();
    private final AtomicReference<RuntimeException> failure = new AtomicReference<>();
    private volatile int running;
    private int meetingPoint;
    private long localBytes;

    WorkGroup(int number, int size, boolean reversed) {
        this.number = number;
        this.reversed = reversed;
        threads = new Thread[size];
    }

    void run(Consumer<Member> kernel) {
        for (int turn = 0; turn < threads.length; turn++) {
            Member member = new Member(turn);
            threads[turn] = Thread.ofVirtual().unstarted(() -> member.run(kernel));
        }
        for (int turn = threads.length - 1; turn >= 0; turn--) {
            threads[turn].start();
        }
        try {
            for (Thread thread : threads) {
                thread.join();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new SimulationError("interrupted", e);
        }
        if (failure.get() != null) {
            throw failure.get();
        }
    }

    private void handTo(int turn) {
        running = turn;
        if (turn != NOBODY) {
            LockSupport.unpark(threads[turn]);
        } else if (failure.get() != null) {
            Arrays.stream(threads).forEach(LockSupport::unpark);
        }
    }
}
