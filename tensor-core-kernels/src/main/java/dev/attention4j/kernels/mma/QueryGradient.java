package dev.attention4j.kernels.mma;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.GradientRange;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.TileIterator;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Strips;

/** dQ = scale · dS·K, repeatably: a block owns one tile of one head's queries, and each warp some strips of it. */
public record QueryGradient(Variant variant, Tiles tiles) implements KernelRecipe {
    @Override
    public int sharedBytes() {
        return new QuerySide(variant, tiles).sharedBytes();
    }

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_dq", tiles.warps());
        QueryTile tile = tile(ptx.block());
        ptx.exitIf(tile.isEmpty());

        Strips strips = Strips.of(ptx, tiles.queries());
        var dq = new Accumulator(strips, variant.headSize());
        var range = new GradientRange(variant, dq, false);
        TileIterator walk = TileIterator.overKeys(tile, tiles.keys());
        new QuerySide(variant, tiles).forEachTile(tile, walk, strips, (gradient, scores, k) -> {
            scores.uncap(gradient);

            dq.addProduct(variant.type(), range.rounded(gradient), k.right(), tiles.keys());
        });

        range.finish();
        new SharedTile(ptx.sharedMemory(), tiles.queries(), variant.headSize())
                .storeThrough(
                        dq.rounded(variant.type()),
                        strips,
                        tile(ptx.block().afresh()).rows(Operand.DQ));
        return ptx.finish(Arguments.BYTES, sharedBytes(), 1);
    }

    private QueryTile tile(I32 block) {
        Grid.Place place = Grid.place(block);
        var sequence = SequenceInfo.load(variant, place.batch());
        return QueryTile.of(sequence, place.head(), Grid.reversed(place.tile()), tiles.queries());
    }
}
