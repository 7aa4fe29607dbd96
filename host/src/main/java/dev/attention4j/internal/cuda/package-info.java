/** The part of NVIDIA's driver API that the tensor-core engine needs, called through {@code java.lang.foreign}. */
package dev.attention4j.internal.cuda;
