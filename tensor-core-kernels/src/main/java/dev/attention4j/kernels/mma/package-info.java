/** FlashAttention-2, forward and backward, on {@code mma.sync} and {@code cp.async}: for sm_80 and all that followed. */
package dev.attention4j.kernels.mma;
