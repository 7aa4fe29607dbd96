package dev.attention4j.internal.cpu;

import java.lang.System.Logger.Level;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/** Picks the form of the kernels for this JVM. No vector class is loaded unless it can run well. */
final class KernelChoice {
    /** The system property that forces the floats in a vector: 4, 8 or 16, or 1 for scalar code. */
    static final String LANES_PROPERTY = "attention4j.cpu.lanes";

    static final int FORCED_LANES = Integer.getInteger(LANES_PROPERTY, 0);

    private static final Optional<String> OBSTACLE = findObstacle();
    private static final AtomicBoolean WARNED = new AtomicBoolean();

    /** The floats in a vector, or 1 if there is no vector form. */
    static final int LANES = OBSTACLE.isPresent() || FORCED_LANES == 1 ? 1 : Vectors.LANES;

    static final Kernels KERNELS =
            LANES == 1 ? new ScalarKernels() : Jvm.ANSWERS ? new TieredKernels() : new VectorKernels();

    private KernelChoice() {}

    /** Returns what keeps this JVM from the vector form, with the remedy. */
    static Optional<String> obstacle() {
        return OBSTACLE;
    }

    static void warnOnce() {
        if (OBSTACLE.isPresent() && !WARNED.getAndSet(true)) {
            System.getLogger("dev.attention4j")
                    .log(Level.WARNING, "The cpu engine runs scalar code, many times slower: " + OBSTACLE.get());
        }
    }

    private static Optional<String> findObstacle() {
        Optional<Module> vectors = ModuleLayer.boot().findModule("jdk.incubator.vector");
        if (vectors.isEmpty()) {
            return Optional.of("the Vector API is off; start Java with --add-modules jdk.incubator.vector");
        }
        KernelChoice.class.getModule().addReads(vectors.get());
        Optional<String> obstacle = FORCED_LANES == 0 ? Jvm.obstacle() : Optional.empty();
        return obstacle.isPresent() || Vectors.SUFFICE
                ? obstacle
                : Optional.of("the vector form needs AVX2 on an x86 processor");
    }
}
