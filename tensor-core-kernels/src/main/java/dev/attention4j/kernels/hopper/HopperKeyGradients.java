package dev.attention4j.kernels.hopper;

import static dev.attention4j.kernels.attention.Operand.DK;
import static dev.attention4j.kernels.attention.Operand.DOUT;
import static dev.attention4j.kernels.attention.Operand.DV;
import static dev.attention4j.kernels.attention.Operand.K;
import static dev.attention4j.kernels.attention.Operand.Q;
import static dev.attention4j.kernels.attention.Operand.V;

import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.Kernel;
import java.util.List;
import java.util.stream.Stream;

/**
 * dK and dV, or one of them. A job is a tile of one key head's keys, and its steps are tiles of queries, head by head
 * through the group.
 *
 * @param gradients DK, DV or both, in that order; with DQ after them, it also adds to the {@code QuerySums}, and then
 *     needs 128 keys and a tile of dQ that is 64 by 128 or 128 by 64
 * @param concurrent whether it runs beside the kernel before it, which is {@linkplain Variant.Feature#CHAINED chained}
 */
public record HopperKeyGradients(Variant variant, TileShape shape, List<Operand> gradients, boolean concurrent)
        implements HopperRecipe {
    public HopperKeyGradients {
        gradients = List.copyOf(gradients);
    }

    public HopperKeyGradients(Variant variant, TileShape shape, List<Operand> gradients) {
        this(variant, shape, gradients, false);
    }

    @Override
    public Traffic traffic() {
        return new Traffic(
                variant,
                shape,
                gradients.contains(DK) ? List.of(K, V) : List.of(K),
                Stream.of(DK, DV).filter(gradients::contains).toList(),
                List.of(new Traffic.Feed(List.of(Q, DOUT), isFused() ? 2 : 3)),
                isFused() ? FusedWorker.sharedBytes(shape) : 0);
    }

    @Override
    public Kernel build() {
        return isFused()
                ? ThreadBlock.build("hopper_dqkv", traffic(), FusedWorker::new)
                : ThreadBlock.build("hopper_dkv", traffic(), concurrent, KeyWorker::new);
    }

    private boolean isFused() {
        return gradients.contains(Operand.DQ);
    }
}
