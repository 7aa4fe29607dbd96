package dev.attention4j.kernels.hopper;

import static dev.attention4j.kernels.attention.Operand.DOUT;
import static dev.attention4j.kernels.attention.Operand.DQ;
import static dev.attention4j.kernels.attention.Operand.K;
import static dev.attention4j.kernels.attention.Operand.Q;
import static dev.attention4j.kernels.attention.Operand.V;

import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.Kernel;
import java.util.List;

/**
 * dQ, repeatably. A job is a tile of one head's queries, and its steps are tiles of keys.
 *
 * @param completesStatistics whether it finds delta itself, for the kernels after it too
 */
public record HopperQueryGradient(Variant variant, TileShape shape, boolean completesStatistics)
        implements HopperRecipe {
    @Override
    public Traffic traffic() {
        var feeds = List.of(new Traffic.Feed(List.of(K), 3), new Traffic.Feed(List.of(V), 2));
        return new Traffic(variant, shape, List.of(Q, DOUT), List.of(DQ), feeds, 0);
    }

    @Override
    public Kernel build() {
        return ThreadBlock.build("hopper_dq", traffic(), block -> new QueryWorker(block, completesStatistics));
    }
}
