/**
 * What all attention kernels share: the block of parameters, the rules of meaning, the walk over tiles and the online
 * softmax. Nothing here multiplies matrices, so kernels of any instruction family can stand on it.
 */
package dev.attention4j.kernels.attention;
