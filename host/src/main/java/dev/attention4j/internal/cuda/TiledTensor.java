package dev.attention4j.internal.cuda;

import java.util.List;

/**
 * A tensor of 16-bit elements, as Hopper's copy engine is to see it. A box lies in shared memory under the 128-byte swizzle.
 *
 * @param axes the innermost first, whose elements are contiguous
 */
public record TiledTensor(long address, List<Axis> axes) {
    /**
     * One axis.
     *
     * @param strideBytes a multiple of 16, on all but the innermost axis
     * @param box the elements that one copy takes along it
     */
    public record Axis(long size, long strideBytes, int box) {}
}
