package dev.attention4j.kernels.mma;

import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.RowStatistics;
import dev.attention4j.kernels.attention.ScoreGradient;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.TileIterator;
import dev.attention4j.kernels.attention.TileRing;
import dev.attention4j.kernels.attention.TileRing.Stream;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.OperandTile;
import dev.attention4j.kernels.tile.Strips;
import java.util.List;

/** Recomputes dS along one row of tiles, for the gradients that a tile of queries owns. */
record QuerySide(Variant variant, Tiles tiles) {
    /** What becomes of one tile's dS. */
    interface Use {
        void accept(Accumulator gradient, ScoreGradient scores, OperandTile k);
    }

    int sharedBytes() {
        return variant.tileBytes(tiles.queries(), Operand.Q, Operand.DOUT)
                + tiles.stages() * variant.tileBytes(tiles.keys(), Operand.K, Operand.V);
    }

    /** Walks with the whole block, and leaves shared memory free. */
    void forEachTile(QueryTile tile, TileIterator walk, Strips strips, Use use) {
        OperandTile q = variant.tile(Operand.Q, tile.sequence().ptx().sharedMemory(), tiles.queries());
        OperandTile dout = variant.tile(Operand.DOUT, q.end(), tiles.queries());
        q.load(tile.rows(Operand.Q));
        dout.load(tile.rows(Operand.DOUT));
        TileRing.prepare(variant, q, dout);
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
            OperandTile v = variant.tile(Operand.V, ring.next(), tiles.keys());
            Accumulator gradient = v.transposedProduct(dout.left(strips), strips, false);

            OperandTile k = variant.tile(Operand.K, ring.next(), tiles.keys());
            Accumulator products = k.transposedProduct(q.left(strips), strips, false);
            var at = Positions.byQueries(queries, step.start(), tiles.keys());
            var scores = new ScoreGradient(new ScorePipeline(tile.sequence()), products, at, walk.isPartial(step));
            scores.toWeights(statistics);
            scores.differentiate(gradient, statistics);
            use.accept(gradient, scores, k);
        });
    }
}
