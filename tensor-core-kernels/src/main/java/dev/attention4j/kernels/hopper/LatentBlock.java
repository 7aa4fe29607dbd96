package dev.attention4j.kernels.hopper;

import static dev.attention4j.kernels.hopper.LatentForward.TILES;

import dev.attention4j.kernels.attention.DropoutMask;
import dev.attention4j.kernels.attention.KeySplit;
import dev.attention4j.kernels.attention.OnlineSoftmax;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.RowTotals;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.TileIterator;
import dev.attention4j.kernels.attention.TileRing;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.ptx.TensorMap;
import dev.attention4j.kernels.ptx.Warpgroup;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.RowFactors;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Strips;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The body of {@link LatentForward}. While the first warpgroup starts to load the next tile of keys, the second makes the
 * scores and the online softmax of this one. It leaves the weights and each row's rescale in shared memory, and then
 * both multiply the weights by their half of the same tile's columns.
 */
final class LatentBlock {
    private final KeySplit work;
    private final SequenceInfo sequence;
    private final Variant variant;
    private final Ptx ptx;
    private final WgmmaProducts products;
    private final Pred scoring;
    private final Strips strip;
    private final I32 firstColumn;
    private final SharedTile q;
    private final SharedTile weights;
    private final RowFactors rescales;
    private final OnlineSoftmax softmax;
    private final Accumulator output;

    /** What the scoring warpgroup has summed, as both know it in the end. */
    private record Totals(List<F32> references, List<F32> sums) implements RowTotals {
        @Override
        public F32 reference(int r) {
            return references.get(r);
        }

        @Override
        public F32 sum(int r) {
            return sums.get(r);
        }

        @Override
        public F32 corrected(int r, F32 factor) {
            return factor;
        }
    }

    LatentBlock(KeySplit work) {
        this.work = work;
        sequence = work.tile().sequence();
        variant = sequence.variant();
        ptx = sequence.ptx();
        products = new WgmmaProducts(ptx, variant.type(), new TileShape(TILES.queries(), TILES.keys()));
        scoring = ptx.warp().ge(Warpgroup.WARPS);
        strip = new Strips(ptx.warp().rem(Warpgroup.WARPS).times(Fragment.SIZE), 1, Fragment.SIZE);
        firstColumn = ptx.warp().div(Warpgroup.WARPS).times(variant.valueSize() / 2);
        q = new SharedTile(ptx.sharedMemory(), TILES.queries(), variant.headSize());
        weights = new SharedTile(q.end(), TILES.queries(), TILES.keys());
        rescales = new RowFactors(weights.end().plus(TILES.stages() * keyBytes(variant)), TILES.queries());
        softmax = new OnlineSoftmax(sequence, strip);
        output = new Accumulator(strip, variant.valueSize() / 2);
    }

    static int sharedBytes(Variant variant) {
        return variant.tileBytes(TILES.queries(), Operand.Q)
                + SharedTile.bytes(TILES.queries(), TILES.keys())
                + TILES.stages() * keyBytes(variant)
                + 2 * RowFactors.bytes(TILES.queries());
    }

    void run() {
        TileIterator walk = work.walk(TILES.keys());
        q.loadByWarps(TILES.warps(), work.tile().rows(Operand.Q));
        var ring = new TileRing(weights.end(), walk, TILES.stages(), keyStream());
        List<Query> queries = work.tile().held(strip);
        DropoutMask dropout = DropoutMask.of(sequence, queries);
        ring.forEach(step -> {
            SharedTile k = keys(ring.next());
            var at = Positions.byQueries(queries, step.start(), TILES.keys());
            ptx.when(scoring, () -> writeWeights(k, at, walk.isPartial(step), dropout));
            ptx.barrier();
            addValues(k);
        });
        work.finish(sharedTotals(), output, firstColumn, () -> work.store(output, firstColumn));
    }

    private TileRing.Stream keyStream() {
        var rows = sequence.keyRows(Operand.K, work.tile().keyHead());
        return new TileRing.Stream(
                keyBytes(variant),
                (buffer, start) ->
                        ptx.when(scoring.not(), () -> keys(buffer).loadByWarps(Warpgroup.WARPS, rows.apply(start))),
                _ -> TensorMap.publishWrites(ptx));
    }

    private void writeWeights(SharedTile k, Positions at, Pred partial, DropoutMask dropout) {
        var scores = new Accumulator(strip, TILES.keys());
        products.setTransposed(scores, q, k);
        products.await(scores);
        new ScorePipeline(sequence).apply(scores, at, partial);
        List<F32> factors =
                Stream.generate(() -> ptx.of(1f)).limit(strip.held()).toList();
        softmax.step(
                scores,
                moved -> IntStream.range(0, moved.length)
                        .forEach(r -> factors.get(r).set(moved[r])));
        rescales.write(strip, factors::get);
        dropout.apply(scores, at);
        weights.writeFragments(scores.rounded(variant.type()), strip);
        TensorMap.publishWrites(ptx);
    }

    private void addValues(SharedTile k) {
        List<F32> factors = rescales.asRows(strip);
        Pred moved =
                factors.stream().map(factor -> factor.ne(1)).reduce(Pred::or).orElseThrow();
        ptx.when(moved.inAnyLane(), () -> output.update((r, _, value) -> value.times(factors.get(r))));
        var values = new SharedTile(k.origin().plus(firstColumn.times(2 * k.rows())), k.rows(), output.columns());
        products.add(output, weights, values);
        products.await(output);
    }

    private RowTotals sharedTotals() {
        RowFactors references = rescales;
        var sums = new RowFactors(references.end(), TILES.queries());
        ptx.when(scoring, () -> {
            references.write(strip, softmax::reference);
            sums.write(strip, softmax::sum);
        });
        ptx.barrier();
        return new Totals(references.asRows(strip), sums.asRows(strip));
    }

    private SharedTile keys(Shared buffer) {
        return new SharedTile(buffer, TILES.keys(), variant.headSize());
    }

    private static int keyBytes(Variant variant) {
        return variant.tileBytes(TILES.keys(), Operand.K);
    }
}
