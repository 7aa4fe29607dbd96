package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;

/**
 * A kernel for sm_90a. Its {@link Grid} has a job for each tile of {@link TileShape#rows} that a head has; see {@link Numbering}. It is launched
 * with no more blocks than jobs, and best with one for each multiprocessor.
 */
public interface HopperRecipe extends KernelRecipe {
    Traffic traffic();

    @Override
    default int sharedBytes() {
        return traffic().sharedBytes();
    }
}
