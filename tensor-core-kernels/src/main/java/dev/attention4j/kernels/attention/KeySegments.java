package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.Arrays;

/**
 * Batch-invariant sums. The keys are cut into segments at fixed indices, each segment gets an online softmax of its
 * own, and their results are {@linkplain Fold folded} from the first to the last. A block that has several segments
 * folds them itself, and the merge of a split-KV folds the rest in the same way, so the bits do not show the splits.
 */
public final class KeySegments implements RowTotals {
    /** The keys of a segment, if a tile's divide them. */
    public static final int KEYS = 512;

    /** Brings two results to one reference. A result that has seen nothing leaves the other as it is. */
    public record Fold(F32 reference, F32 ofEarlier, F32 ofLater) {
        public static Fold of(F32 earlier, F32 later, F32 toLog2) {
            F32 top = earlier.max(later);
            F32 finite = OnlineSoftmax.finite(top);
            return new Fold(
                    top,
                    earlier.minus(finite).times(toLog2).exp2(),
                    later.minus(finite).times(toLog2).exp2());
        }

        public F32 apply(F32 earlier, F32 later) {
            return later.fma(ofLater, earlier.times(ofEarlier));
        }
    }

    private final Ptx ptx;
    private final F32 toLog2;
    private final OnlineSoftmax softmax;
    private final Accumulator output;
    private final int keys;
    private final I32 current;
    private final F32[] references;
    private final F32[] sums;
    private final Accumulator total;

    /** The softmax and its output, which have seen nothing, will serve one segment after the other. */
    public KeySegments(SequenceInfo sequence, OnlineSoftmax softmax, Accumulator output, int tileKeys) {
        this.ptx = sequence.ptx();
        this.toLog2 = new ScorePipeline(sequence).toLog2();
        this.softmax = softmax;
        this.output = output;
        this.keys = keys(tileKeys);
        this.current = ptx.of(0);
        this.references = new F32[output.heldRows()];
        this.sums = new F32[output.heldRows()];
        this.total = new Accumulator(output.strips(), output.columns());
        Arrays.setAll(references, _ -> ptx.of(Float.NEGATIVE_INFINITY));
        Arrays.setAll(sums, _ -> ptx.of(0f));
    }

    /** The keys of a segment: whole tiles. */
    static int keys(int tileKeys) {
        return KEYS / tileKeys * tileKeys;
    }

    /** Comes before each tile. */
    public void enter(I32 firstKey) {
        I32 segment = firstKey.div(keys);
        ptx.when(segment.ne(current), () -> {
            fold();
            softmax.restart();
            output.update((_, _, _) -> ptx.of(0f));
            current.set(segment);
        });
    }

    /** Leaves the result of all segments in the output, whose totals these then are. */
    public RowTotals finish() {
        fold();
        output.update((r, c, _) -> total.get(r, c));
        return this;
    }

    @Override
    public F32 reference(int r) {
        return references[r];
    }

    @Override
    public F32 sum(int r) {
        return sums[r];
    }

    /** Each segment has been corrected. */
    @Override
    public F32 corrected(int r, F32 factor) {
        return factor;
    }

    private void fold() {
        Fold[] folds = new Fold[sums.length];
        F32[] corrections = new F32[sums.length];
        for (int r = 0; r < sums.length; r++) {
            folds[r] = Fold.of(references[r], softmax.reference(r), toLog2);
            corrections[r] = softmax.corrected(r, ptx.of(1f));
            references[r].set(folds[r].reference);
            sums[r].set(folds[r].apply(sums[r], softmax.sum(r)));
        }
        total.update((r, c, sum) -> folds[r].apply(sum, output.get(r, c).times(corrections[r])));
    }
}
