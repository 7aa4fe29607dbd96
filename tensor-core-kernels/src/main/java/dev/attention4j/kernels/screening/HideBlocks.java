package dev.attention4j.kernels.screening;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Summary;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * Hides in BIAS_SUMMARY the blocks whose bias is minus infinity, or so far below one that each of their queries sees that
 * no score can make up for it. A warp owns one row of blocks.
 */
public record HideBlocks(Variant variant) implements KernelRecipe {
    /** A score this far below another has a weight of zero, wherever the softmax's reference stands. */
    static final float UNDERFLOW = 200;

    /** Each of two scores may move by the bound, and by as much again when its sum with the bias is rounded. */
    private static final float BOUNDS_APART = 4.5f;

    /** The last float in a row of BIAS_PEAKS. */
    static Global floor(Grid.Place row) {
        return Operand.BIAS_PEAKS.at(
                row.batch(),
                row.head(),
                row.tile(),
                Operand.BIAS_PEAKS.size(row.tile().ptx(), Operand.COLUMN).minus(1));
    }

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_hide_blocks", 1, variant.baseline());
        Grid.Place place = Grid.place(ptx.block());
        var sequence = SequenceInfo.load(variant, place.batch());
        ptx.exitIf(place.tile().times(Summary.BLOCK).ge(sequence.queryLength()));
        F32 floor = Element.FLOAT.load(floor(place));
        F32 margin = BoundRows.ofScores(ptx).fma(ptx.of(BOUNDS_APART), UNDERFLOW);
        I32 blocks = sequence.keyLength().ceilDiv(Summary.BLOCK);
        ptx.loop(ptx.of(0), blocks, Ptx.WARP, first -> {
            I32 block = first.plus(ptx.lane());
            Pred exists = block.lt(blocks);
            F32 peak =
                    Element.FLOAT.load(Operand.BIAS_PEAKS.at(place.batch(), place.head(), place.tile(), block), exists);
            Pred hidden =
                    peak.ne(Float.NEGATIVE_INFINITY).not().or(floor.minus(peak).gt(margin));
            Operand.BIAS_SUMMARY
                    .at(place.batch(), place.head(), place.tile(), block)
                    .store(Integer.BYTES, exists.and(hidden), ptx.of(Summary.HIDDEN));
        });
        return ptx.finish(Arguments.BYTES, 0, 1);
    }
}
