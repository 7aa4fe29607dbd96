/**
 * Makes the summary of a bias that stands for a mask. {@code ScanBias} finds each block's greatest bias, {@code BoundRows}
 * bounds the scores, and {@code HideBlocks} hides the blocks whose weights are then certain to be zero.
 */
package dev.attention4j.kernels.screening;
