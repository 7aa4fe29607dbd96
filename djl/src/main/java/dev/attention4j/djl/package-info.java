/** Attention in the Deep Java Library, on its PyTorch engine. */
package dev.attention4j.djl;
