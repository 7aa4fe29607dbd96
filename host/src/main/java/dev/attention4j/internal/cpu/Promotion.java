package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Engine;
import dev.attention4j.internal.events.Trace;
import dev.attention4j.internal.problem.Problem;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Decides when {@link TieredKernels} and {@link ProgramCode} take their vector form. Compiling it costs about a second, so that begins only
 * once the scalar form has had some work. A thread then exercises the routines in use until the JIT has compiled them,
 * and promotes them together, since each change has their callers compiled again. No result depends on any of this.
 */
public final class Promotion {
    /** The multiplications after which it begins: a few tenths of a second in scalar code. */
    private static final double WORTHWHILE = 4e8;

    /** A call with more would take longer in scalar code than the compiler does, and its workers would hold that up. */
    private static final double LARGE = 2e9;

    private static final Duration PATIENCE = Duration.ofSeconds(5);
    private static final int CALLS_A_ROUND = 20;

    /** Compiled, a call makes next to no garbage; uncompiled, a hundred vectors or more. */
    private static final long COMPILED_BYTES = 1000;

    private static final Object LOCK = new Object();

    /** Sets of routines, changed under the lock. */
    private static volatile int wanted;

    private static volatile int ready;

    private static volatile boolean skipped = !(KERNELS instanceof TieredKernels);

    private static final Set<ProgramCode> PROGRAMS = new LinkedHashSet<>();
    private static boolean begun;
    private static double scalarWork;
    private static Thread promoter;

    private Promotion() {}

    /**
     * Has the routines that calls have used so far promoted, and waits for that until a time of {@link
     * System#nanoTime}.
     */
    public static void hasten(long deadline) {
        Thread running;
        synchronized (LOCK) {
            begun = true;
            want(0);
            running = promoter;
        }
        try {
            if (running != null) {
                running.join(Duration.ofNanos(deadline - System.nanoTime()));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    static boolean isReadyElseWanted(Routine routine) {
        if ((ready & routine.bit()) != 0) {
            return true;
        }
        if ((wanted & routine.bit()) == 0) {
            want(routine.bit());
        }
        return false;
    }

    /** Counts a pass's work, and has a large one wait for the busiest routines. */
    static void before(Problem problem) {
        int busiest = Routine.PRODUCTS.bit()
                | Routine.EXPONENTIATE.bit()
                | Routine.MAXIMIZE.bit()
                | (Form.widest(problem) == Form.NARROW ? Routine.DOTS.bit() : 0);
        if (skipped || (ready & busiest) == busiest) {
            return;
        }
        double work = Tilings.multiplications(problem);
        synchronized (LOCK) {
            scalarWork += work;
            begun |= scalarWork >= WORTHWHILE;
            want(busiest);
        }
        if (work >= LARGE) {
            hasten(System.nanoTime() + PATIENCE.toNanos());
        }
    }

    /** Gives everything its vector form from now on, whether or not that is compiled. */
    static void skip() {
        synchronized (LOCK) {
            skipped = true;
            wanted = -1;
            ready = -1;
        }
    }

    static boolean isSkipped() {
        return skipped;
    }

    /** Has a program promoted, if the JIT compiles its vector form in time. */
    static void want(ProgramCode program) {
        synchronized (LOCK) {
            PROGRAMS.add(program);
            begun = true;
            want(0);
        }
    }

    private static void want(int routines) {
        synchronized (LOCK) {
            wanted |= routines;
            if (begun && (wanted != ready || !PROGRAMS.isEmpty()) && promoter == null) {
                promoter = Thread.ofPlatform()
                        .daemon()
                        .inheritInheritableThreadLocals(false)
                        .name("attention4j-jit")
                        .start(Promotion::promoteWanted);
            }
        }
    }

    /** Routines come first, since they do most of the work. */
    private static void promoteWanted() {
        int routines;
        List<ProgramCode> programs;
        synchronized (LOCK) {
            routines = wanted & ~ready;
            programs = List.copyOf(PROGRAMS);
        }
        try {
            if (routines != 0) {
                compile(exercises(routines), "vector kernels");
                markReady(routines);
            }
            for (ProgramCode program : programs) {
                if (compile(program.exercises(), "score program")) {
                    program.promote();
                }
            }
        } finally {
            synchronized (LOCK) {
                markReady(routines);
                programs.forEach(PROGRAMS::remove);
                promoter = null;
                want(0);
            }
        }
    }

    private static void markReady(int routines) {
        synchronized (LOCK) {
            ready |= routines;
        }
    }

    private static List<Runnable> exercises(int routines) {
        var vectors = new VectorKernels();
        return Arrays.stream(Routine.values())
                .filter(routine -> (routines & routine.bit()) != 0)
                .map(routine -> routine.exercise(vectors))
                .toList();
    }

    /** Returns whether all got compiled in time. Makes no pauses: HotSpot compiles first what is called most often. */
    private static boolean compile(List<Runnable> exercises, String what) {
        Trace trace = Trace.compiling();
        List<Runnable> slow = new ArrayList<>(exercises);
        long start = System.nanoTime();
        while (!slow.isEmpty() && System.nanoTime() - start < PATIENCE.toNanos()) {
            slow.removeIf(Promotion::isCompiled);
        }
        trace.compiled(Engine.CPU, what);
        return slow.isEmpty();
    }

    private static boolean isCompiled(Runnable exercise) {
        long before = Jvm.allocatedBytes();
        for (int call = 0; call < CALLS_A_ROUND; call++) {
            exercise.run();
        }
        return Jvm.allocatedBytes() - before < COMPILED_BYTES * CALLS_A_ROUND;
    }
}
