package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.I32;

/** The two ways to read a tile in shared memory as the right side of a product. */
interface RightFactors {
    /** Some columns, as V is in P·V. They are all the tile has, or span a power of two to which they are aligned. */
    Factor right(I32 firstColumn);

    /** Some rows, transposed, as K is in Q·Kᵀ. They start at a multiple of 16. */
    Factor rightTransposed(I32 firstRow);
}
