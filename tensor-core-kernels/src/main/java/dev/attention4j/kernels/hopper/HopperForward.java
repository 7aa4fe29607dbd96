package dev.attention4j.kernels.hopper;

import static dev.attention4j.kernels.attention.Operand.K;
import static dev.attention4j.kernels.attention.Operand.OUT;
import static dev.attention4j.kernels.attention.Operand.Q;
import static dev.attention4j.kernels.attention.Operand.V;

import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.Kernel;
import java.util.List;

/** Forward. A job is a tile of one head's queries, and its steps are tiles of keys. */
public record HopperForward(Variant variant, TileShape shape) implements HopperRecipe {
    @Override
    public Traffic traffic() {
        var feeds = List.of(new Traffic.Feed(List.of(K), 2), new Traffic.Feed(List.of(V), 3));
        return new Traffic(variant, shape, List.of(Q), List.of(OUT), feeds, 0);
    }

    @Override
    public Kernel build() {
        return ThreadBlock.build("hopper_forward", traffic(), OutputWorker::new);
    }
}
