package dev.attention4j.internal.base;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.util.Arrays;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class WorkersTest {
    @Test
    void runsEveryTaskOnceAlsoWhenRunsNestAndFollowClosely() {
        int[][] counts = new int[4][50];
        Workers.run(4, counts.length, () -> outer -> {
            for (int round = 0; round < 500; round++) {
                Workers.run(3, 50, () -> task -> counts[(int) outer][(int) task]++);
            }
        });
        assertThat(Arrays.stream(counts).flatMapToInt(Arrays::stream)).containsOnly(500);
    }

    /** Each task waits for all the others, so this ends only if sleeping threads are woken. */
    @Test
    void usesAllTheThreads() {
        var meeting = new Phaser(5);
        for (int round = 0; round < 3; round++) {
            Workers.run(5, 5, () -> _ -> meeting.arriveAndAwaitAdvance());
            LockSupport.parkNanos(2_000_000);
        }
        assertThat(meeting.getPhase()).isEqualTo(3);
    }

    @Test
    void throwsAFailureOnlyOnceNoTaskIsRunning() {
        var meeting = new Phaser(3);
        var finished = new AtomicInteger();
        Thread caller = Thread.currentThread();
        assertThatIllegalStateException()
                .isThrownBy(() -> Workers.run(3, 3, () -> _ -> {
                    meeting.arriveAndAwaitAdvance();
                    Checks.requireState(Thread.currentThread() != caller, "the caller's task");
                    LockSupport.parkNanos(5_000_000);
                    finished.incrementAndGet();
                }))
                .withMessage("the caller's task");
        assertThat(finished).hasValue(2);
    }
}
