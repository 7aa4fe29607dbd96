/** The tensor-core engine: chooses kernels and tiles for a problem, and runs them through the NVIDIA driver. */
package dev.attention4j.internal.tensorcore;
