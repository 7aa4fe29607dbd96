package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.List;

/**
 * What one block of a split-KV forward owns: a tile of queries, and one split of the keys that they see. The {@link
 * Grid} has packs of heads for heads, and tiles times splits for tiles.
 */
public record KeySplit(QueryTile tile, I32 split) {
    /** That of a block, whose tile has so many rows. */
    public static KeySplit of(Variant variant, I32 block, int rows) {
        Grid.Place place = Grid.place(block);
        I32 piece = Grid.reversed(place.tile());
        Varlen found = Varlen.ofQueries(variant, place.batch(), Scalar.SPLITS.quotient(piece), rows);
        var sequence = SequenceInfo.load(variant, found.batch());
        return new KeySplit(QueryTile.of(sequence, place.head(), found.tile(), rows), Scalar.SPLITS.remainder(piece));
    }

    /** Ends a block that has no queries, and else returns its walk over tiles of so many keys. */
    public TileIterator walk(int keys) {
        SequenceInfo sequence = tile.sequence();
        sequence.ptx().exitIf(Varlen.ifTaken(sequence, tile.remaining().ge(1)).not());
        TileIterator walk = TileIterator.overKeys(tile, keys);
        if (sequence.variant().has(Feature.BATCH_INVARIANT)) {
            walk.keepSegments(split);
        } else {
            walk.keepSplit(split);
        }
        return walk;
    }

    /** Saves a warp's columns as {@link Partials} if there are several splits, and else finishes them for {@code store}. */
    public void finish(RowTotals totals, Accumulator output, I32 firstColumn, Runnable store) {
        Ptx ptx = split.ptx();
        var epilogue = new Epilogue(tile.sequence());
        List<Query> queries = tile.held(output.strips());
        ptx.either(
                Scalar.SPLITS.asInt(ptx).ge(2),
                () -> epilogue.savePartials(queries, split, totals, output, firstColumn),
                () -> {
                    epilogue.normalize(queries, totals, output);
                    store.run();
                });
    }

    /** Stores a warp's columns of out straight from their registers. */
    public void store(Accumulator output, I32 firstColumn) {
        tile.rows(Operand.OUT).from(firstColumn).store(output, output.columns());
    }
}
