package dev.attention4j.kernels.mma;

import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.RowStatistics;
import dev.attention4j.kernels.attention.ScoreGradient;
import dev.attention4j.kernels.attention.TileIterator;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.mma.TileRing.Stream;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Strips;
import java.util.List;

/** Recomputes dS along one row of tiles, for the gradients that a tile of queries owns. */
record QuerySide(Variant variant, Tiles tiles) {
    /** What becomes of one tile's dS. */
    interface Use {
        void accept(Accumulator gradient, ScoreGradient scores, SharedTile k);
    }

    int sharedBytes() {
        return pairBytes(tiles.queries()) + tiles.stages() * pairBytes(tiles.keys());
    }

    /** Walks with the whole block, and leaves shared memory free. */
    void forEachTile(QueryTile tile, TileIterator walk, Strips strips, Use use) {
        var q = new SharedTile(tile.sequence().ptx().sharedMemory(), tiles.queries(), variant.headSize());
        var dout = new SharedTile(q.end(), tiles.queries(), variant.valueSize());
        q.load(tile.rows(Operand.Q));
        dout.load(tile.rows(Operand.DOUT));
        var ring = new TileRing(
                dout.end(),
                walk,
                tiles.stages(),
                Stream.ofKeys(Operand.V, tile, tiles.keys()),
                Stream.ofKeys(Operand.K, tile, tiles.keys()));
        List<Query> queries = tile.held(strips);
        List<RowStatistics> statistics = queries.stream()
                .map(query -> RowStatistics.load(tile.sequence(), query))
                .toList();

        ring.forEach(step -> {
            var v = new SharedTile(ring.next(), tiles.keys(), variant.valueSize());
            var gradient = new Accumulator(strips, tiles.keys());
            gradient.addProduct(variant.type(), dout.left(strips), v.rightTransposed(), variant.valueSize());

            var k = new SharedTile(ring.next(), tiles.keys(), variant.headSize());
            var products = new Accumulator(strips, tiles.keys());
            products.addProduct(variant.type(), q.left(strips), k.rightTransposed(), variant.headSize());
            var at = Positions.byQueries(queries, step.start(), tiles.keys());
            var scores = new ScoreGradient(tile.sequence(), products, at, walk.isPartial(step));
            scores.weigh(statistics);
            scores.differentiate(gradient, statistics);
            use.accept(gradient, scores, k);
        });
    }

    private int pairBytes(int rows) {
        return SharedTile.bytes(rows, variant.headSize()) + SharedTile.bytes(rows, variant.valueSize());
    }
}
