package dev.attention4j.kernels.mma;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.DropoutMask;
import dev.attention4j.kernels.attention.Epilogue;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.OnlineSoftmax;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.Residual;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.TileIterator;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.mma.TileRing.Stream;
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

/**
 * Forward, for prefill and for decode. A block owns one tile of queries and one split of its keys, and each warp some
 * strips of that tile. The {@link Grid} has packs of heads for heads, and tiles times splits for tiles.
 *
 * @param slice the columns of out that it computes
 * @param admitsMerge whether it is {@linkplain Ptx#joinChain chained} to the kernel before it and to the merge of its splits
 *
 */
public record Forward(Variant variant, Tiles tiles, Slice slice, boolean admitsMerge) implements KernelRecipe {
    /** Q stays in registers if it fits in this many beside the scores and the output. */
    private static final int REGISTER_BUDGET = 160;

    private record Work(QueryTile tile, I32 split) {}

    /** The registers in which a thread holds scores and output. */
    public int accumulators() {
        return rowsPerWarp()
                * (tiles.keys() * variant.format(Operand.Q).pieces() + Accumulator.padded(slice.columns()))
                / Ptx.WARP;
    }

    @Override
    public int sharedBytes() {
        int stage = variant.tileBytes(tiles.keys(), Operand.K)
                + variant.format(Operand.V).bytes(tiles.keys(), slice.columns());
        return Math.max(
                variant.tileBytes(tiles.queries(), Operand.Q) + tiles.stages() * stage,
                variant.isSplit() ? 0 : SharedTile.bytes(tiles.queries(), slice.columns()));
    }

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_forward", tiles.warps(), variant.baseline());
        if (admitsMerge) {
            ptx.joinChain();
        }
        Work work = work(ptx.block());
        ptx.exitIf(work.tile.isEmpty());
        TileIterator walk = TileIterator.overKeys(work.tile, tiles.keys());
        walk.keepSplit(work.split);
        Strips strips = Strips.of(ptx, tiles.queries());
        var softmax = new OnlineSoftmax(work.tile.sequence(), strips);
        var output = new Accumulator(strips, slice.columns());
        attend(work.tile, walk, softmax, output);
        // A walk under a mask leaves no register in which to keep the block's place.
        finish(variant.hasSummary() ? work(ptx.block().afresh()) : work, softmax, output);
        return ptx.finish(Arguments.BYTES, sharedBytes(), 1);
    }

    private Work work(I32 block) {
        Grid.Place place = Grid.place(block);
        I32 piece = Grid.reversed(place.tile());
        var sequence = SequenceInfo.load(variant, place.batch());
        return new Work(
                QueryTile.of(sequence, place.head(), Scalar.SPLITS.quotient(piece), tiles.queries()),
                Scalar.SPLITS.remainder(piece));
    }

    private void attend(QueryTile tile, TileIterator walk, OnlineSoftmax softmax, Accumulator output) {
        SequenceInfo sequence = tile.sequence();
        Strips strips = output.strips();
        OperandTile q = variant.tile(Operand.Q, sequence.ptx().sharedMemory(), tiles.queries());
        q.load(tile.rows(Operand.Q));
        TileRing.prepare(variant, q);
        var ring = new TileRing(
                q.end(),
                walk,
                tiles.stages(),
                Stream.ofKeys(Operand.K, tile, tiles.keys()),
                Stream.ofKeys(Operand.V, tile, tiles.keys(), slice));
        List<Query> queries = tile.held(strips);
        var pipeline = new ScorePipeline(sequence);
        DropoutMask dropout = DropoutMask.of(sequence, queries);
        Side left = querySide(q.left(strips), ring, strips);

        ring.forEach(step -> {
            Accumulator scores =
                    variant.tile(Operand.K, ring.next(), tiles.keys()).transposedProduct(left, strips, false);
            var at = Positions.byQueries(queries, step.start(), tiles.keys());
            pipeline.apply(scores, at, walk.isPartial(step));

            var v = new OperandTile(variant.format(Operand.V), ring.next(), tiles.keys(), slice.columns());
            softmax.step(scores, output);
            dropout.apply(scores, at);
            v.addProduct(output, v.weighing(scores), 0);
        });
    }

    private void finish(Work work, OnlineSoftmax softmax, Accumulator output) {
        Ptx ptx = work.split.ptx();
        var epilogue = new Epilogue(work.tile.sequence());
        List<Query> queries = work.tile.held(output.strips());
        Runnable partial = () -> epilogue.savePartials(queries, work.split, softmax, output, slice);
        ptx.either(Scalar.SPLITS.asInt(ptx).ge(2), partial, () -> {
            epilogue.normalize(queries, softmax, output);
            var tile =
                    new OperandTile(variant.format(Operand.OUT), ptx.sharedMemory(), tiles.queries(), slice.columns());
            tile.storeThrough(output, work.tile.rows(Operand.OUT).from(slice.first()));
            if (variant.savesResidual()) {
                ptx.barrier();
                tile.halves()
                        .storeThrough(
                                Residual.of(output, variant.type()),
                                output.strips(),
                                work.tile.rows(Operand.RESIDUAL).from(slice.first()));
            }
        });
    }

    private Side querySide(Side inSharedMemory, TileRing ring, Strips strips) {
        int registers = rowsPerWarp() * Accumulator.padded(variant.headSize()) / (2 * Ptx.WARP);
        if (variant.isSplit() || accumulators() + registers > REGISTER_BUDGET) {
            return inSharedMemory;
        }
        ring.await();
        return inSharedMemory.held(strips.count(), variant.headSize());
    }

    private int rowsPerWarp() {
        return tiles.queries() / tiles.warps();
    }
}
