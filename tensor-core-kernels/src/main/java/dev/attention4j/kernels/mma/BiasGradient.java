package dev.attention4j.kernels.mma;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.TileIterator;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.Strips;
import java.util.List;
import java.util.function.Consumer;

/**
 * The gradient of the bias, repeatably. A block owns one tile of DBIAS, and sums dS over every axis on which the bias
 * is broadcast. The {@link Grid} has the sequences and heads of DBIAS, and its tiles row by row.
 */
public record BiasGradient(Variant variant, Tiles tiles) implements KernelRecipe {
    @Override
    public int sharedBytes() {
        return new QuerySide(variant, tiles).sharedBytes();
    }

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_dbias", tiles.warps(), variant.baseline());
        Grid.Place place = Grid.place(ptx.block());
        I32 row = Scalar.COLUMN_TILES.quotient(place.tile());
        I32 firstKey = Scalar.COLUMN_TILES.remainder(place.tile()).times(tiles.keys());
        var sums = new Accumulator(Strips.of(ptx, tiles.queries()), tiles.keys());
        along(0, place.batch(), Scalar.SEQUENCES.asInt(ptx), batch -> {
            var sequence = SequenceInfo.load(variant, batch);
            along(1, place.head(), Operand.Q.size(ptx, 1), head -> {
                along(Operand.ROW, row, sequence.queryLength().ceilDiv(tiles.queries()), number -> {
                    var tile = QueryTile.of(sequence, head, number, tiles.queries());
                    ptx.when(tile.isEmpty().not(), () -> addRow(sums, tile, firstKey));
                });
            });
        });
        store(sums, place, row.times(tiles.queries()), firstKey);
        return ptx.finish(Arguments.BYTES, sharedBytes(), 1);
    }

    /** Visits the block's own index on an axis, or all {@code count} of them if the bias is broadcast along it. */
    private static void along(int axis, I32 own, I32 count, Consumer<I32> action) {
        own.ptx().loop(own, isBroadcast(own.ptx(), axis).select(count, own.plus(1)), 1, action);
    }

    private static Pred isBroadcast(Ptx ptx, int axis) {
        return Operand.DBIAS.size(ptx, axis).eq(1);
    }

    private void addRow(Accumulator sums, QueryTile tile, I32 firstKey) {
        Ptx ptx = firstKey.ptx();
        TileIterator walk = TileIterator.overKeys(tile, tiles.keys());
        walk.keep(firstKey, isBroadcast(ptx, Operand.COLUMN).not().select(firstKey.plus(1), SequenceInfo.LENGTH_LIMIT));
        List<Pred> exists = sums.strips().rows().stream()
                .map(row -> row.lt(tile.remaining()))
                .toList();
        new QuerySide(variant, tiles).forEachTile(tile, walk, sums.strips(), (gradient, scores, _) -> {
            scores.derivatives().byBias(gradient);
            sums.update((r, c, sum) -> sum.plus(exists.get(r).select(gradient.get(r, c), 0)));
        });
    }

    /** Writes the tile. Where the bias has one row or one column, its thread first adds up all of the tile's. */
    private void store(Accumulator sums, Grid.Place place, I32 firstQuery, I32 firstKey) {
        Ptx ptx = firstKey.ptx();
        List<I32> rows = sums.strips().rows();
        List<I32> columns = Accumulator.columns(ptx.of(0), tiles.keys());
        sums.update((r, c, sum) -> {
            cell(rows.get(r), columns.get(c)).store(Float.BYTES, sum);
            return sum;
        });
        ptx.barrier();
        I32 height = isBroadcast(ptx, Operand.ROW).select(ptx.of(tiles.queries()), 1);
        I32 width = isBroadcast(ptx, Operand.COLUMN).select(ptx.of(tiles.keys()), 1);
        Element type = variant.extras().get(Operand.BIAS);
        ptx.loop(ptx.thread(), ptx.of(tiles.queries() * tiles.keys()), ptx.threads(), element -> {
            I32 row = element.div(tiles.keys());
            I32 column = element.rem(tiles.keys());
            F32 total = ptx.of(0f);
            ptx.loop(
                    ptx.of(0),
                    height,
                    1,
                    down -> ptx.loop(ptx.of(0), width, 1, across -> {
                        Shared term = cell(
                                row.plus(down).rem(tiles.queries()),
                                column.plus(across).rem(tiles.keys()));
                        total.set(total.plus(term.load(Float.BYTES)[0].asFloat()));
                    }));
            I32 query = firstQuery.plus(row);
            I32 key = firstKey.plus(column);
            Pred inside =
                    query.lt(Operand.DBIAS.size(ptx, Operand.ROW)).and(key.lt(Operand.DBIAS.size(ptx, Operand.COLUMN)));
            type.store(Operand.DBIAS.at(place.batch(), place.head(), query, key), inside, total);
        });
    }

    private Shared cell(I32 row, I32 column) {
        return row.ptx()
                .sharedMemory()
                .plus(row.times(tiles.keys()).plus(column).times(Float.BYTES));
    }
}
