/**
 * A small typed builder for PTX, NVIDIA's virtual instruction set. All instruction text of the project lives here.
 *
 * <p>Calling a method on a value appends an instruction to its {@link dev.attention4j.kernels.ptx.Ptx} and returns the
 * register that holds the result. A Java {@code for} therefore unrolls and a Java {@code if} specialises; only {@code
 * Ptx.loop} and {@code Ptx.when} exist at run time. Register allocation and scheduling are left to the driver.
 */
package dev.attention4j.kernels.ptx;
