package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.KeySplit;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.PtxTarget;
import dev.attention4j.kernels.ptx.Warpgroup;

/**
 * Forward for latent values that are too wide for one warpgroup, as in MLA. A block owns a {@link KeySplit} of 64 rows,
 * and has two warpgroups, each of which sums one half of the columns. See {@link LatentBlock}.
 *
 * @param variant its values are a multiple of 128, up to 512, and its rows allow the widest access
 */
public record LatentForward(Variant variant) implements KernelRecipe {
    public static final Tiles TILES = new Tiles(Warpgroup.ROWS, 64, 2 * Warpgroup.WARPS, 2);

    @Override
    public int sharedBytes() {
        return LatentBlock.sharedBytes(variant);
    }

    @Override
    public Kernel build() {
        var ptx = new Ptx("hopper_latent", TILES.warps(), PtxTarget.SM_90A);
        if (variant.has(Variant.Feature.CHAINED)) {
            ptx.joinChain();
        }
        new LatentBlock(KeySplit.of(variant, ptx.block(), TILES.queries())).run();
        return ptx.finish(Arguments.BYTES, sharedBytes(), 1);
    }
}
