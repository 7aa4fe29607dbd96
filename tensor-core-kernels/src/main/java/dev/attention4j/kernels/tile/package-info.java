/** Tiles of matrices in registers, shared memory and device memory, and the operations that move and multiply them. */
package dev.attention4j.kernels.tile;
