package dev.attention4j;

import dev.attention4j.internal.cpu.Promotion;
import java.time.Duration;

/** Repeats a call for as long as a service can wait when it starts, so that the JIT compiles what it runs. */
final class WarmUp {
    private static final Duration LIMIT = Duration.ofMillis(1900);

    private WarmUp() {}

    static void run(Runnable call) {
        long deadline = System.nanoTime() + LIMIT.toNanos();
        call.run();
        Promotion.hasten(deadline);
        for (long now = System.nanoTime(), last = 0;
                now + last < deadline && !Thread.currentThread().isInterrupted();
                now += last) {
            call.run();
            last = System.nanoTime() - now;
        }
    }
}
