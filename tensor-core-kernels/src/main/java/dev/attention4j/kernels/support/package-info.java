/** The small kernels around attention, which are bound by memory and serve every family of the large ones. */
package dev.attention4j.kernels.support;
