package dev.attention4j.internal.tensorcore;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Recipe;

/** A kernel with its grid and arguments. It may have no blocks, and is then only compiled. */
record Launch(Recipe recipe, long blocks, Arguments arguments) {
    static Launch of(Recipe recipe, Grid grid, Arguments arguments) {
        return new Launch(recipe, grid.blocks(), grid.in(arguments));
    }
}
