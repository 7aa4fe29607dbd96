package dev.attention4j.kernels.mma;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.GradientParts;
import dev.attention4j.kernels.attention.GradientRange;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.TableAccumulator;
import dev.attention4j.kernels.attention.TileIterator;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.GlobalRows;
import dev.attention4j.kernels.tile.OperandTile;
import dev.attention4j.kernels.tile.Slice;
import dev.attention4j.kernels.tile.Strips;

/**
 * dQ = scale · dS·K, repeatably: a block owns one tile of one head's queries, and each warp some strips of it.
 *
 * @param slice the columns of dQ that it computes; none if it is there only for the {@link TableAccumulator}
 */
public record QueryGradient(Variant variant, Tiles tiles, Slice slice) implements KernelRecipe {
    private record Work(QueryTile tile, GradientParts parts) {}

    @Override
    public int sharedBytes() {
        return new QuerySide(variant, tiles).sharedBytes();
    }

    @Override
    public Kernel build() {
        Ptx ptx = variant.newKernel("attention_dq", tiles.warps());
        Work work = work(ptx.block());
        ptx.exitIf(work.tile.isEmpty());

        Strips strips = Strips.of(ptx, tiles.queries());
        var dq = new Accumulator(strips, slice.columns());
        var range = new GradientRange(variant, dq, false);
        TileIterator walk = work.parts.narrow(TileIterator.overKeys(work.tile, tiles.keys()));
        var tables = new TableAccumulator(work.tile.sequence());
        new QuerySide(variant, tiles).forEachTile(work.tile, walk, strips, (gradient, scores, k) -> {
            tables.add(gradient, scores.derivatives());
            if (slice.exists()) {
                scores.toProducts(gradient);
                k.addProduct(dq, range.asLeftSide(gradient, k), slice.first());
            }
        });
        tables.finish();
        if (slice.exists()) {
            range.finish();
            store(dq, work(ptx.block().afresh()));
        }
        return ptx.finish(Arguments.BYTES, sharedBytes(), 1);
    }

    private void store(Accumulator dq, Work done) {
        Ptx ptx = done.tile.sequence().ptx();

        GlobalRows target = done.parts.rows(Operand.DQ, done.tile.sequence(), done.tile.head(), done.tile.start());
        new OperandTile(variant.format(Operand.DQ), ptx.sharedMemory(), tiles.queries(), slice.columns())
                .storeThrough(dq, target.from(slice.first()));
    }

    private Work work(I32 block) {
        Grid.Place place = Grid.place(block);
        var sequence = SequenceInfo.load(variant, place.batch());
        I32 number = Grid.reversed(place.tile());
        return new Work(
                QueryTile.of(sequence, place.head(), GradientParts.tile(variant, number), tiles.queries()),
                GradientParts.of(variant, number));
    }
}
