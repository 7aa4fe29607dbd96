package dev.attention4j.kernels.mma;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.DropoutMask;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.KeySegments;
import dev.attention4j.kernels.attention.KeySplit;
import dev.attention4j.kernels.attention.OnlineSoftmax;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.Residual;
import dev.attention4j.kernels.attention.RowTotals;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.TileIterator;
import dev.attention4j.kernels.attention.TileRing;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.OperandTile;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Side;
import dev.attention4j.kernels.tile.Slice;
import dev.attention4j.kernels.tile.Strips;
import java.util.List;
import java.util.Optional;

/**
 * Forward, for prefill and for decode. A block owns a {@link KeySplit}, and each warp some strips of its tile, or a
 * {@linkplain Sharing share} of one.
 *
 * @param slice the columns of out that it computes
 * @param cramped whether shared memory is so small that slices of k, and then v, must take turns in one buffer
 */
public record Forward(Variant variant, Tiles tiles, Slice slice, boolean cramped) implements KernelRecipe {
    /** Q stays in registers if it fits in this many beside the scores and the output. */
    private static final int REGISTER_BUDGET = 160;

    public Sharing sharing() {
        return new Sharing(tiles);
    }

    /** The registers in which a thread holds scores and output. */
    public int accumulators() {
        int outputs = (isInvariant() ? 2 : 1) * ownColumns();
        return sharing().rows() * (tiles.keys() * variant.format(Operand.Q).pieces() + outputs) / Ptx.WARP;
    }

    @Override
    public int sharedBytes() {
        return Math.max(
                variant.tileBytes(tiles.queries(), Operand.Q) + KeyValueTiles.sharedBytes(this),
                variant.isSplit() ? 0 : SharedTile.bytes(tiles.queries(), slice.columns()));
    }

    @Override
    public Kernel build() {
        Ptx ptx = variant.newKernel("attention_forward", tiles.warps());
        var work = KeySplit.of(variant, ptx.block(), tiles.queries());
        TileIterator walk = work.walk(tiles.keys());
        var output = new Accumulator(sharing().strips(ptx), ownColumns());
        RowTotals totals = attend(work.tile(), walk, output);
        if (variant.isQuantized()) {
            output.interleave();
        }
        // A walk under a mask leaves no register in which to keep the block's place.
        finish(
                variant.hasSummary() ? KeySplit.of(variant, ptx.block().afresh(), tiles.queries()) : work,
                totals,
                output);
        return ptx.finish(Arguments.BYTES, sharedBytes(), 1);
    }

    private RowTotals attend(QueryTile tile, TileIterator walk, Accumulator output) {
        SequenceInfo sequence = tile.sequence();
        Strips strips = output.strips();
        var softmax = new OnlineSoftmax(sequence, strips);
        Optional<KeySegments> segments = isInvariant()
                ? Optional.of(new KeySegments(sequence, softmax, output, tiles.keys()))
                : Optional.empty();
        OperandTile q = variant.tile(Operand.Q, sequence.ptx().sharedMemory(), tiles.queries());
        q.load(tile.rows(Operand.Q));
        TileRing.prepare(variant, q);
        var keys = new KeyValueTiles(this, tile, walk, q.end());
        List<Query> queries = tile.held(strips);
        var pipeline = new ScorePipeline(sequence);
        DropoutMask dropout = DropoutMask.of(sequence, queries);
        Side left = querySide(q.left(strips), keys, strips);

        keys.forEach(step -> {
            segments.ifPresent(folded -> folded.enter(step.start()));
            Accumulator scores = keys.scores(left, strips);
            var at = Positions.byQueries(queries, step.start(), tiles.keys());
            pipeline.apply(scores, at, walk.isPartial(step));
            keys.awaitValues();
            softmax.step(scores, output);
            dropout.apply(scores, at);
            keys.addValues(output, scores);
        });
        return segments.map(KeySegments::finish).orElse(softmax);
    }

    private void finish(KeySplit work, RowTotals totals, Accumulator output) {
        I32 firstColumn = sharing().first(work.split().ptx(), slice.columns()).plus(slice.first());
        work.finish(
                totals,
                output,
                firstColumn,
                sharing().warps() > 1
                        ? () -> work.store(output, firstColumn)
                        : () -> storeWholeRows(work.tile(), output));
    }

    private void storeWholeRows(QueryTile queries, Accumulator output) {
        Ptx ptx = queries.sequence().ptx();
        var tile = new OperandTile(variant.format(Operand.OUT), ptx.sharedMemory(), tiles.queries(), slice.columns());
        tile.storeThrough(output, queries.rows(Operand.OUT).from(slice.first()));
        if (variant.savesResidual()) {
            ptx.barrier();
            tile.halves()
                    .storeThrough(
                            Residual.of(output, variant.type()),
                            output.strips(),
                            queries.rows(Operand.RESIDUAL).from(slice.first()));
        }
    }

    private Side querySide(Side inSharedMemory, KeyValueTiles keys, Strips strips) {
        int registers = sharing().rows() * Accumulator.padded(variant.headSize()) / (2 * Ptx.WARP);
        if (variant.isSplit() || accumulators() + registers > REGISTER_BUDGET) {
            return inSharedMemory;
        }
        keys.awaitEarlierCopies();
        return inSharedMemory.held(strips.count(), variant.headSize());
    }

    private int ownColumns() {
        return Accumulator.padded(slice.columns()) / sharing().warps();
    }

    private boolean isInvariant() {
        return variant.has(Feature.BATCH_INVARIANT);
    }
}
