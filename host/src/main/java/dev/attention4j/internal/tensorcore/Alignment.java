package dev.attention4j.internal.tensorcore;

import dev.attention4j.Tensor;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.hopper.Box;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * How wide the accesses to a problem's tensors may be.
 *
 * @param rowBytes for q, k, v, out and their gradients: 16, 8, 4, or those of an element if rows are not even contiguous
 * @param pairedBias whether the bias may be read two keys at a time
 * @param tiledBias whether the copy engine may read it
 * @param alignedMask whether the mask may be read 16 keys at a time
 */
record Alignment(int rowBytes, boolean pairedBias, boolean tiledBias, boolean alignedMask) {
    static final int WIDEST = 16;

    /** The tensors that kernels read and write in whole rows. */
    static final Set<Slot> ROWS =
            Set.of(Slot.Q, Slot.K, Slot.V, Slot.OUT, Slot.RESIDUAL, Slot.DOUT, Slot.DQ, Slot.DK, Slot.DV);

    /** Returns that of a session's own buffers, whose rows are padded. */
    static Alignment ofBuffers(Problem capacity) {
        Optional<Tensor> bias =
                Optional.ofNullable(capacity.inputs().get(Slot.BIAS)).filter(it -> it.size(3) > 1);
        return new Alignment(
                WIDEST,
                bias.isPresent(),
                bias.filter(it -> it.size(2) > 1 && it.type().bytes() == Short.BYTES)
                        .isPresent(),
                capacity.has(Slot.MASK) && capacity.tensor(Slot.MASK).size(3) > 1);
    }

    Alignment tilingBiasOnlyIf(boolean allowed) {
        return new Alignment(rowBytes, pairedBias, tiledBias && allowed, alignedMask);
    }

    /** Returns what is left of this alignment once it must also suit these tensors on the device. */
    Alignment narrowedTo(Map<Slot, Tensor> tensors) {
        int rows = rowBytes;
        boolean bias = pairedBias;
        boolean tiled = tiledBias;
        boolean mask = alignedMask;
        for (var entry : tensors.entrySet()) {
            Tensor tensor = entry.getValue();
            switch (entry.getKey()) {
                case BIAS -> {
                    bias &= widest(tensor, tensor.size(3)) >= 2 * tensor.type().bytes();
                    tiled &= widestOfRows(tensor) == WIDEST;
                }
                case MASK -> mask &= widest(tensor, 0) == WIDEST;
                default -> rows = ROWS.contains(entry.getKey()) ? Math.min(rows, widestOfRows(tensor)) : rows;
            }
        }
        return new Alignment(rows, bias, tiled, mask);
    }

    /** The widest access also stands for Hopper's copy engine, which takes no falling axis, no repeated row and no vast stride. */
    static int widestOfRows(Tensor tensor) {
        boolean rises =
                Math.min(tensor.stride(0), tensor.stride(1)) >= 0 && (tensor.stride(2) > 0 || tensor.size(2) <= 1);
        return Math.min(widest(tensor, tensor.size(3)), rises && isWithinReach(tensor) ? WIDEST : WIDEST / 2);
    }

    private static boolean isWithinReach(Tensor tensor) {
        double elements = (double) tensor.size(0) * tensor.stride(0) + (double) tensor.size(2) * tensor.stride(2);
        return tensor.type().bytes() > Short.BYTES || elements * Short.BYTES <= Box.REACH_BYTES;
    }

    /** Returns the largest access that divides the address of every row, and this many elements. */
    private static int widest(Tensor tensor, long elements) {
        int bytes = tensor.type().bytes();
        long steps = (tensor.stride(0) | tensor.stride(1) | tensor.stride(2) | elements) * bytes;
        return tensor.stride(3) == 1 ? (int) Long.lowestOneBit(tensor.origin() | steps | WIDEST) : bytes;
    }
}
