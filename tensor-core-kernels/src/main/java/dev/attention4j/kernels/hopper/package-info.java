/**
 * The kernels for sm_90a. All have one plan, that of {@link dev.attention4j.kernels.hopper.ThreadBlock}: two producer warps
 * feed shared memory through the copy engine, and warpgroups take turns at the tensor cores.
 */
package dev.attention4j.kernels.hopper;
