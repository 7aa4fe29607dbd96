package dev.attention4j.kernels.mma;

import dev.attention4j.kernels.attention.GradientRange;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.QuerySums;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.RowStatistics;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.ScoreGradient;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.TileIterator;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.Factor;
import dev.attention4j.kernels.tile.GlobalRows;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Strips;
import java.util.List;

/** The body of {@link KeyGradients}. Scores are transposed here, so that P and dS are left factors as they stand. */
final class KeySide {
    private record KeyTile(SequenceInfo sequence, I32 head, I32 first) {
        GlobalRows rows(Operand operand) {
            return sequence.keyRows(operand, head).apply(first);
        }
    }

    /** One tile of queries in shared memory. */
    private record Stage(SharedTile q, SharedTile dout, Shared statistics) {}

    private final KeyGradients recipe;
    private final Ptx ptx;
    private final Variant variant;
    private final Element type;
    private final Tiles tiles;
    private final SequenceInfo sequence;
    private final KeyTile own;
    private final Strips strips;
    private final SharedTile k;
    private final SharedTile v;
    private final SharedTile scoreGradients;
    private final Accumulator dk;
    private final Accumulator dv;
    private final GradientRange range;

    KeySide(KeyGradients recipe, Ptx ptx) {
        this.recipe = recipe;
        this.ptx = ptx;
        this.variant = recipe.variant();
        this.type = variant.type();
        this.tiles = recipe.tiles();
        this.own = tile(ptx.block());
        this.sequence = own.sequence;
        this.strips = Strips.of(ptx, tiles.keys());
        this.k = new SharedTile(ptx.sharedMemory(), tiles.keys(), variant.headSize());
        this.v = new SharedTile(k.end(), tiles.keys(), variant.valueSize());
        this.scoreGradients = new SharedTile(v.end(), tiles.keys(), recipe.addsQueries() ? tiles.queries() : 0);
        this.dk = new Accumulator(strips, variant.headSize());
        this.dv = new Accumulator(strips, variant.valueSize());
        this.range = new GradientRange(variant, dk, recipe.addsQueries());
    }

    void run() {
        ptx.exitIf(own.first.ge(sequence.keyLength()));
        k.load(own.rows(Operand.K));
        if (needsScoreGradient()) {
            v.load(own.rows(Operand.V));
        }
        I32 head = own.head.times(Scalar.GROUP.asInt(ptx));
        ptx.repeat(() -> {
            addHead(head);
            head.set(head.plus(1));
            return Scalar.GROUP.remainder(head).ne(0);
        });
        KeyTile target = tile(ptx.block().afresh());
        if (recipe.keys()) {
            range.finish();
            k.storeThrough(dk.rounded(type), strips, target.rows(Operand.DK));
        }
        if (recipe.values()) {
            if (variant.has(Feature.DROPOUT)) {
                dv.scale(Scalar.DROPOUT_BOOST.asFloat(ptx));
            }
            v.storeThrough(dv.rounded(type), strips, target.rows(Operand.DV));
        }
    }

    private void addHead(I32 head) {
        TileIterator walk = TileIterator.overQueries(sequence, head, own.first, tiles);
        var queries = new TileRing.Stream(
                recipe.stageBytes(),
                (buffer, start) -> load(stage(buffer), new QueryTile(sequence, head, start, tiles.queries())));
        var ring = new TileRing(scoreGradients.end(), walk, tiles.stages(), queries);
        List<I32> keys = strips.rows().stream().map(own.first::plus).toList();
        ring.forEach(step -> addTile(
                stage(ring.next()), Positions.byKeys(keys, head, step.start(), tiles.queries()), walk.isPartial(step)));
    }

    private void addTile(Stage stage, Positions at, Pred partial) {
        var weights = new Accumulator(strips, tiles.queries());
        weights.addProduct(type, k.left(strips), stage.q.rightTransposed(), variant.headSize());
        var scores = new ScoreGradient(sequence, weights, at, partial);
        List<RowStatistics> statistics = RowStatistics.ofColumns(variant, stage.statistics, tiles.queries());
        scores.weigh(statistics);

        var gradient = new Accumulator(strips, tiles.queries());
        if (needsScoreGradient()) {
            gradient.addProduct(type, v.left(strips), stage.dout.rightTransposed(), variant.valueSize());
            scores.differentiate(gradient, statistics);
            scores.uncap(gradient);

        } else {
            scores.drop(statistics);
        }
        if (recipe.values()) {
            dv.addProduct(type, weights.rounded(type), stage.dout.right(), tiles.queries());
        }
        Factor rounded = range.rounded(gradient);
        if (recipe.addsQueries()) {
            scoreGradients.write(rounded, strips);
        }
        if (recipe.keys()) {
            dk.addProduct(type, rounded, stage.q.right(), tiles.queries());
        }
        if (recipe.addsQueries()) {
            ptx.barrier();
            addToQueries(new QuerySums(sequence, at.queries().getFirst().head(), recipe.atomicVector()), at.start());
        }
    }

    /** The warps share out dS·K in pieces of up to 32 by 32. */
    private void addToQueries(QuerySums sums, I32 firstQuery) {
        int columns = Accumulator.padded(variant.headSize());
        int width = Math.min(32, Integer.lowestOneBit(columns));
        int across = columns / width;
        int height = tiles.queries() / 32 * across >= tiles.warps() ? 32 : Fragment.SIZE;
        ptx.loop(ptx.warp(), ptx.of(tiles.queries() / height * across), tiles.warps(), piece -> {
            var rows = new Strips(piece.div(across).times(height), height / Fragment.SIZE, Fragment.SIZE);
            I32 column = piece.rem(across).times(width);
            Factor left = scoreGradients.leftTransposed(rows);
            sums.add(
                    new Accumulator(rows, width).addProduct(type, left, k.right(column), tiles.keys()),
                    firstQuery,
                    column);
        });
    }

    private void load(Stage stage, QueryTile tile) {
        stage.q.load(tile.rows(Operand.Q));
        stage.dout.load(tile.rows(Operand.DOUT));
        RowStatistics.copy(tile, stage.statistics, ptx.thread(), ptx.threads());
    }

    private Stage stage(Shared buffer) {
        var q = new SharedTile(buffer, tiles.queries(), variant.headSize());
        var dout = new SharedTile(q.end(), tiles.queries(), variant.valueSize());
        return new Stage(q, dout, dout.end());
    }

    private KeyTile tile(I32 block) {
        Grid.Place place = Grid.place(block);
        return new KeyTile(
                SequenceInfo.load(variant, place.batch()),
                place.head(),
                place.tile().times(tiles.keys()));
    }

    private boolean needsScoreGradient() {
        return recipe.keys() || recipe.addsQueries();
    }
}
