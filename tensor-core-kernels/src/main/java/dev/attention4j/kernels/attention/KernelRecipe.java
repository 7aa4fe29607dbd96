package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.Kernel;

/** Everything that a kernel is specialised on. Recipes are records, and equal ones build equal kernels. */
public interface KernelRecipe {
    Kernel build();

    /** Whether the kernel completes the {@link RowStatistics} of all rows, so that no other need do that before it. */
    default boolean completesStatistics() {
        return false;
    }

    /** The shared memory of a block, known without building. */
    default int sharedBytes() {
        return 0;
    }
}
