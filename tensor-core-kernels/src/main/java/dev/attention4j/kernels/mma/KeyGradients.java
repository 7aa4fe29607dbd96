package dev.attention4j.kernels.mma;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.RowStatistics;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Slice;

/**
 * dV = Pᵀ·dO and dK = scale · dSᵀ·Q. A block owns one tile of one key head's keys, and each warp some strips of it. It
 * goes through every query head of the group.
 *
 * @param keys the columns of dK that it computes
 * @param values those of dV
 * @param atomicVector 0 for a repeatable kernel; else it also adds dS·K to the {@code QuerySums}, in vectors of this size
 */
public record KeyGradients(Variant variant, Tiles tiles, Slice keys, Slice values, int atomicVector)
        implements KernelRecipe {
    @Override
    public int sharedBytes() {
        return variant.tileBytes(tiles.keys(), Operand.K, Operand.V)
                + (addsQueries() ? SharedTile.bytes(tiles.keys(), tiles.queries()) : 0)
                + tiles.stages() * stageBytes();
    }

    @Override
    public Kernel build() {
        Ptx ptx = variant.newKernel("attention_dkv", tiles.warps());
        new KeySide(this, ptx).run();
        return ptx.finish(Arguments.BYTES, sharedBytes(), 1);
    }

    boolean addsQueries() {
        return atomicVector > 0;
    }

    /** A tile each of q and dout, and their rows' statistics. */
    int stageBytes() {
        return variant.tileBytes(tiles.queries(), Operand.Q, Operand.DOUT)
                + tiles.queries() * RowStatistics.bytes(variant);
    }
}
