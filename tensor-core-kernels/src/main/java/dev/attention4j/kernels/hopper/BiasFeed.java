package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.BiasTile;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.tile.Factor;
import dev.attention4j.kernels.tile.Fragments;
import dev.attention4j.kernels.tile.Strips;
import java.util.List;

/**
 * A worker's side of the ring of a tiled bias. A fragment of it lies in registers as the scores do, and {@code ldmatrix}
 * transposes it for nothing. Read from device memory, each eight scores would cost a look into the L1 cache.
 */
final class BiasFeed {
    private final Traffic traffic;
    private final Strips strip;
    private final Ring.Cursor slot;

    BiasFeed(ThreadBlock block, Strips strip) {
        this.traffic = block.traffic();
        this.strip = strip;
        this.slot = block.cursor(Operand.BIAS);
    }

    /** Reads the warp's part of the current step's tile, and moves on. */
    BiasTile take() {
        slot.awaitFull();
        Fragments tile = traffic.tile(slot, Operand.BIAS).fragments();
        Factor own = traffic.ownsKeys() ? tile.leftTransposed(strip) : tile.left(strip);
        List<Fragment> held = Rounded.slices(traffic.shape().columns())
                .mapToObj(first -> own.at(0, first / Fragment.SIZE))
                .toList();
        slot.release();
        Element type = traffic.variant().extras().get(Operand.BIAS);
        return (r, c) -> type.widen(held.get(c / 4).parts().get(r + (c & 2)), c % 2);
    }

    void skip() {
        slot.awaitFull();
        slot.release();
    }
}
