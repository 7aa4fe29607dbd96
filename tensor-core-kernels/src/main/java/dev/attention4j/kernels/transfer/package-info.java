/** The kernels that move data for streams and caches. Each has a short block of {@link dev.attention4j.kernels.transfer.Parameters}. */
package dev.attention4j.kernels.transfer;
