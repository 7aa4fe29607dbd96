package dev.attention4j.kernels.screening;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Summary;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.tile.GlobalRows;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Writes BIAS_PEAKS, and into BIAS_SUMMARY which blocks are all zeros. A thread block owns one row of blocks of one
 * sequence, each warp some of them, and each lane two of their columns.
 */
public record ScanBias(Variant variant) implements KernelRecipe {
    private static final int WARPS = 8;
    private static final int BLOCK = Summary.BLOCK;

    @Override
    public int sharedBytes() {
        return WARPS * BLOCK * Float.BYTES;
    }

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_scan_bias", WARPS, variant.baseline());
        Grid.Place place = Grid.place(ptx.block());
        var sequence = SequenceInfo.load(variant, place.batch());
        ptx.exitIf(place.tile().times(BLOCK).ge(sequence.queryLength()));

        List<F32> seen = Stream.generate(() -> ptx.of(Float.NEGATIVE_INFINITY))
                .limit(BLOCK)
                .toList();
        F32 deepest = ptx.of(Float.NEGATIVE_INFINITY);
        ptx.loop(ptx.warp(), sequence.keyLength().ceilDiv(BLOCK), WARPS, block -> {
            F32 peak = scan(sequence, place, block, seen);
            deepest.set(peak.ne(Float.NEGATIVE_INFINITY).select(deepest.max(peak.negate()), deepest));
        });
        F32 floor = floor(seen);
        HideBlocks.floor(place).store(Float.BYTES, ptx.thread().eq(0), floor);
        BoundRows.request(ptx.lane().eq(0).and(floor.plus(deepest).gt(HideBlocks.UNDERFLOW)));
        return ptx.finish(Arguments.BYTES, sharedBytes(), 1);
    }

    /** Returns a block's peak, in which a NaN counts as infinite, and raises the greatest bias that each query sees. */
    private F32 scan(SequenceInfo sequence, Grid.Place place, I32 block, List<F32> seen) {
        Ptx ptx = sequence.ptx();
        I32 first = place.tile().times(BLOCK);
        I32 last = first.plus(BLOCK).min(sequence.queryLength()).minus(1);
        I32 key = block.times(BLOCK).plus(ptx.lane().times(2));
        Pred seenByAll = key.ge(sequence.band().from(last))
                .and(key.plus(1).lt(sequence.band().to(first)));
        List<F32> peaks = List.of(ptx.of(Float.NEGATIVE_INFINITY), ptx.of(Float.NEGATIVE_INFINITY));
        F32 magnitude = ptx.of(0f);
        for (int row = 0; row < BLOCK; row++) {
            List<F32> pair = pair(sequence, first.plus(row).min(last), key);
            IntStream.range(0, 2).forEach(n -> peaks.get(n).set(peaks.get(n).max(pair.get(n))));
            // Unlike a maximum, a sum keeps a NaN.
            magnitude = magnitude.plus(pair.get(0).abs()).plus(pair.get(1).abs());
            seen.get(row).set(seenByAll.select(seen.get(row).max(pair.get(0).max(pair.get(1))), seen.get(row)));
        }
        F32 own = ptx.of(Float.NEGATIVE_INFINITY);
        for (int n = 0; n < 2; n++) {
            own = key.plus(n).lt(sequence.keyLength()).select(own.max(peaks.get(n)), own);
        }
        F32 peak = magnitude.gt(-1).select(own, Float.POSITIVE_INFINITY).acrossLanes(Ptx.WARP - 1, F32::max);
        I32 entry = magnitude.ne(0).inAnyLane().select(ptx.of(Summary.BIASED), Summary.FULL);
        Pred leads = ptx.lane().eq(0);
        Operand.BIAS_PEAKS.at(place.batch(), place.head(), place.tile(), block).store(Float.BYTES, leads, peak);
        Operand.BIAS_SUMMARY
                .at(place.batch(), place.head(), place.tile(), block)
                .store(Integer.BYTES, leads, entry);
        return peak;
    }

    private List<F32> pair(SequenceInfo sequence, I32 query, I32 key) {
        Ptx ptx = sequence.ptx();
        Element type = variant.extras().get(Operand.BIAS);
        var rows = new GlobalRows(
                type,
                row -> Operand.BIAS.at(sequence.batch(), ptx.of(0), row),
                sequence.queryLength(),
                GlobalRows.UNBROKEN,
                Operand.BIAS.stride(ptx, Operand.ROW),
                Operand.BIAS.stride(ptx, Operand.COLUMN),
                (variant.has(Feature.PAIRED_BIAS) ? 2 : 1) * type.bytes());
        Global start = rows.address().apply(query).plus(key, rows.columnStride());
        return new GlobalRows.Row(rows, start, sequence.keyLength().minus(key)).load(0, 2);
    }

    /** The least, over the queries, of the greatest bias that any thread has seen for each. */
    private static F32 floor(List<F32> seen) {
        Ptx ptx = seen.getFirst().ptx();
        Shared own = ptx.sharedMemory().plus(ptx.warp().times(BLOCK * Float.BYTES));
        for (int row = 0; row < BLOCK; row++) {
            own.plus(row * Float.BYTES)
                    .store(Float.BYTES, ptx.lane().eq(0), seen.get(row).acrossLanes(Ptx.WARP - 1, F32::max));
        }
        ptx.barrier();
        Shared rows = ptx.sharedMemory().plus(ptx.lane().times(2 * Float.BYTES));
        List<I32[]> pairs = IntStream.range(0, WARPS)
                .mapToObj(warp -> rows.plus(warp * BLOCK * Float.BYTES).load(2 * Float.BYTES))
                .toList();
        IntFunction<F32> depth = n -> pairs.stream()
                .map(pair -> pair[n].asFloat())
                .reduce(F32::max)
                .orElseThrow()
                .negate();
        return depth.apply(0)
                .max(depth.apply(1))
                .acrossLanes(Ptx.WARP - 1, F32::max)
                .negate();
    }
}
