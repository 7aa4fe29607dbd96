package dev.attention4j.internal.tensorcore;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;

/** A kernel with its grid and arguments. It may have no blocks, and is then only compiled. */
record Launch(KernelRecipe recipe, long blocks, Arguments arguments) {
    static Launch of(KernelRecipe recipe, Grid grid, Arguments arguments) {
        return new Launch(recipe, grid.blocks(), grid.in(arguments));
    }
}
