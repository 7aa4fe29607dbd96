package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Engine;
import dev.attention4j.internal.events.CompileEvent;
import dev.attention4j.internal.problem.Problem;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/**
 * Has the JIT compile the busiest vector kernels before the first large call. Until it has, every vector is an object on
 * the heap: workers would take the cores from the compiler, and make gigabytes of garbage for next to no result. So the
 * caller alone runs each kernel on a little data, with pauses, until all are fast. No result depends on this.
 */
final class WarmUp {
    /** A call with fewer multiplications is over, even uncompiled, before the compiler would be. */
    private static final double LARGE = 1e8;

    /** HotSpot compiles after 600 calls and 15,000 turns of a loop, so short loops get there with the least work. */
    private static final int KEYS = 16;

    private static final int SIZE = 32;
    private static final int CALLS_A_ROUND = 20;

    /** Compiled, a call takes under a microsecond; uncompiled, over twenty. */
    private static final Duration FAST_ROUND = Duration.ofNanos(5000).multipliedBy(CALLS_A_ROUND);

    private static final Duration PATIENCE = Duration.ofSeconds(4);
    private static final Set<Form> STARTED = ConcurrentHashMap.newKeySet();

    private WarmUp() {}

    static void before(Problem problem) {
        Form form = Form.widest(problem);
        if (KERNELS.lanes() == 1 || STARTED.contains(form) || Tilings.multiplications(problem) < LARGE) {
            return;
        }
        STARTED.add(form);
        var event = CompileEvent.start();
        List<Runnable> slow = new ArrayList<>(kernels(form));
        long start = System.nanoTime();
        while (!slow.isEmpty()
                && System.nanoTime() - start < PATIENCE.toNanos()
                && !Thread.currentThread().isInterrupted()) {
            long roundStart = System.nanoTime();
            slow.removeIf(WarmUp::isFast);
            LockSupport.parkNanos((System.nanoTime() - roundStart) / 2);
        }
        event.finish(Engine.CPU, form);
    }

    private static boolean isFast(Runnable kernel) {
        long start = System.nanoTime();
        for (int call = 0; call < CALLS_A_ROUND; call++) {
            kernel.run();
        }
        return System.nanoTime() - start < FAST_ROUND.toNanos();
    }

    private static List<Runnable> kernels(Form form) {
        Matrix strip = form.allocate(SIZE);
        Matrix keys = Matrix.padded(KEYS, SIZE);
        Lines scores = Lines.allocate(KEYS);
        scores.reshape(KEYS, form.width());
        var softmax = new StripSoftmax(form, SIZE);
        return List.of(
                () -> {
                    form.multiply(strip, keys, scores);
                    softmax.accumulate(scores, keys);
                },
                () -> softmax.weigh(scores));
    }
}
