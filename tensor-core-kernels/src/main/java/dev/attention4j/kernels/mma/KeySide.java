package dev.attention4j.kernels.mma;

import dev.attention4j.kernels.attention.GradientParts;
import dev.attention4j.kernels.attention.GradientRange;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.QuerySums;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.RowStatistics;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.ScoreGradient;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.TileIterator;
import dev.attention4j.kernels.attention.TileRing;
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
import dev.attention4j.kernels.tile.OperandTile;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Side;
import dev.attention4j.kernels.tile.Slice;
import dev.attention4j.kernels.tile.Strips;
import java.util.List;

/** The body of {@link KeyGradients}. Scores are transposed here, so that P and dS are left factors as they stand. */
final class KeySide {
    private record KeyTile(SequenceInfo sequence, I32 head, I32 first, GradientParts parts) {
        GlobalRows rows(Operand operand) {
            return sequence.keyRows(operand, head).apply(first);
        }

        GlobalRows result(Operand gradient) {
            return parts.rows(gradient, sequence, head, first);
        }
    }

    /** One tile of queries in shared memory. */
    private record Stage(OperandTile q, OperandTile dout, Shared statistics) {}

    private final KeyGradients recipe;
    private final Ptx ptx;
    private final Variant variant;
    private final Element type;
    private final Tiles tiles;
    private final SequenceInfo sequence;
    private final KeyTile own;
    private final Strips strips;
    private final OperandTile k;
    private final OperandTile v;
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
        this.k = variant.tile(Operand.K, ptx.sharedMemory(), tiles.keys());
        this.v = variant.tile(Operand.V, k.end(), tiles.keys());
        this.scoreGradients = new SharedTile(v.end(), tiles.keys(), recipe.addsQueries() ? tiles.queries() : 0);
        this.dk = new Accumulator(strips, recipe.keys().columns());
        this.dv = new Accumulator(strips, recipe.values().columns());
        this.range = new GradientRange(variant, dk, recipe.addsQueries());
    }

    void run() {
        ptx.exitIf(own.first.ge(sequence.keyLength()));
        k.load(own.rows(Operand.K));
        TileRing.prepare(variant, k);
        if (needsScoreGradient()) {
            v.load(own.rows(Operand.V));
            TileRing.prepare(variant, v);
        }

        I32 head = own.parts.head(own.head, 0);
        if (variant.has(Feature.PARTS)) {
            ptx.loop(head, own.parts.head(own.head, 1), 1, this::addHead);
        } else {
            // This loop's end takes no register.
            ptx.repeat(() -> {
                addHead(head);
                head.set(head.plus(1));
                return Scalar.GROUP.remainder(head).ne(0);
            });
        }

        KeyTile target = tile(ptx.block().afresh());
        if (recipe.keys().exists()) {
            range.finish();
            store(dk, k, target.result(Operand.DK), recipe.keys());
        }
        if (recipe.values().exists()) {
            if (variant.has(Feature.DROPOUT)) {
                dv.scale(Scalar.DROPOUT_BOOST.asFloat(ptx));
            }
            store(dv, v, target.result(Operand.DV), recipe.values());
        }
    }

    private static void store(Accumulator sums, OperandTile resident, GlobalRows target, Slice slice) {
        new OperandTile(resident.format(), resident.origin(), resident.rows(), slice.columns())
                .storeThrough(sums, target.from(slice.first()));
    }

    private void addHead(I32 head) {
        TileIterator walk = own.parts.narrow(TileIterator.overQueries(sequence, head, own.first, tiles));
        var queries = new TileRing.Stream(
                recipe.stageBytes(),
                (buffer, start) -> load(stage(buffer), new QueryTile(sequence, head, start, tiles.queries())),
                buffer -> prepare(stage(buffer)));
        var ring = new TileRing(scoreGradients.end(), walk, tiles.stages(), queries);
        List<I32> keys = strips.rows().stream().map(own.first::plus).toList();
        ring.forEach(step -> addTile(
                stage(ring.next()), Positions.byKeys(keys, head, step.start(), tiles.queries()), walk.isPartial(step)));
    }

    private void addTile(Stage stage, Positions at, Pred partial) {
        Accumulator weights = stage.q.transposedProduct(k.left(strips), strips, true);
        var scores = new ScoreGradient(new ScorePipeline(sequence), weights, at, partial);
        List<RowStatistics> statistics = RowStatistics.ofColumns(variant, stage.statistics, tiles.queries());
        scores.toWeights(statistics);

        if (!needsScoreGradient()) {
            scores.drop(statistics);
            addToValues(weights, stage);
            return;
        }

        Accumulator gradient = stage.dout.transposedProduct(v.left(strips), strips, true);
        scores.differentiate(gradient, statistics);
        scores.toProducts(gradient);
        addToValues(weights, stage);
        Side left = range.asLeftSide(gradient, stage.q);
        if (recipe.addsQueries()) {
            scoreGradients.write(left.pieces().getFirst(), strips);
        }
        stage.q.addProduct(dk, left, recipe.keys().first());
        if (recipe.addsQueries()) {
            ptx.barrier();
            addToQueries(new QuerySums(sequence, at.queries().getFirst().head(), recipe.atomicVector()), at.start());
        }
    }

    private void addToValues(Accumulator weights, Stage stage) {
        if (recipe.values().exists()) {
            stage.dout.addProduct(
                    dv, stage.dout.asLeftSide(weights), recipe.values().first());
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
            Factor left = scoreGradients.fragments().leftTransposed(rows);
            sums.add(
                    new Accumulator(rows, width)
                            .addProduct(type, left, k.halves().fragments().right(column), tiles.keys()),
                    firstQuery,
                    column);
        });
    }

    private void load(Stage stage, QueryTile tile) {
        stage.q.load(tile.rows(Operand.Q));
        stage.dout.load(tile.rows(Operand.DOUT));
        RowStatistics.copy(tile, stage.statistics, ptx.thread(), ptx.threads());
    }

    private void prepare(Stage stage) {
        stage.q.prepare(variant.accessBytes());
        stage.dout.prepare(variant.accessBytes());
    }

    private Stage stage(Shared buffer) {
        OperandTile q = variant.tile(Operand.Q, buffer, tiles.queries());
        OperandTile dout = variant.tile(Operand.DOUT, q.end(), tiles.queries());
        return new Stage(q, dout, dout.end());
    }

    private KeyTile tile(I32 block) {
        Grid.Place place = Grid.place(block);
        return new KeyTile(
                SequenceInfo.load(variant, place.batch()),
                place.head(),
                GradientParts.tile(variant, place.tile()).times(tiles.keys()),
                GradientParts.of(variant, place.tile()));
    }

    private boolean needsScoreGradient() {
        return recipe.keys().exists();
    }
}
