package dev.attention4j.kernels.support;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.GradientRange;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.QuerySums;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Strips;

/** Scales the {@link QuerySums} and rounds them to DQ. A block owns {@link #ROWS} queries of one head. */
public record RoundQuerySums(Variant variant, int vector) implements KernelRecipe {
    public static final int ROWS = 64;

    @Override
    public int sharedBytes() {
        return SharedTile.bytes(ROWS, variant.headSize());
    }

    @Override
    public Kernel build() {
        Ptx ptx = variant.newKernel("attention_round_dq", ROWS / Fragment.SIZE);
        Grid.Place place = Grid.place(ptx.block());
        var sequence = SequenceInfo.load(variant, place.batch());
        var tile = QueryTile.of(sequence, place.head(), place.tile(), ROWS);
        ptx.exitIf(tile.isEmpty());
        var dq = new Accumulator(Strips.of(ptx, ROWS), variant.headSize());
        new QuerySums(sequence, place.head(), vector).load(dq, tile.start());
        new GradientRange(variant, dq, true).finish();
        new SharedTile(ptx.sharedMemory(), ROWS, variant.headSize())
                .storeThrough(dq.rounded(variant.type()), dq.strips(), tile.rows(Operand.DQ));
        return ptx.finish(Arguments.BYTES, sharedBytes(), 1);
    }
}
