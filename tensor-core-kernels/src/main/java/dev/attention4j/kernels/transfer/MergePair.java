package dev.attention4j.kernels.transfer;

import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * Merges two results over disjoint keys into a third, which may be one of them. Each is two tensors: out, and lse with
 * a last axis of size 1. A warp owns one row.
 */
public record MergePair(Element first, Element second, Element merged) implements KernelRecipe {
    public static final int ROWS = 8;

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_merge_pair", ROWS);
        var out = new Strided(ptx, 4);
        var lse = new Strided(ptx, 5);
        I32 number = ptx.block().times(ROWS).plus(ptx.warp());
        ptx.exitIf(number.ge(lse.elements()));
        I32[] row = lse.indices(number, 3);
        F32 one = Element.FLOAT.load(new Strided(ptx, 1).at(row));
        F32 other = Element.FLOAT.load(new Strided(ptx, 3).at(row));
        F32 top = one.max(other);
        F32 total = weight(one, top).plus(weight(other, top));
        // A row that saw no key stays empty, and so does one with an infinite sink.
        Pred counts = top.abs().ne(Float.POSITIVE_INFINITY).or(isNan(one)).or(isNan(other));
        F32 inverse = total.reciprocal();
        ptx.loop(ptx.of(0), out.size(3), Ptx.WARP, start -> {
            I32 column = start.plus(ptx.lane());
            I32[] at = {row[0], row[1], row[2], column};
            Pred inside = column.lt(out.size(3));
            F32 ofOne = first.load(new Strided(ptx, 0).at(at), inside.and(one.ne(Float.NEGATIVE_INFINITY)));
            F32 ofOther = second.load(new Strided(ptx, 2).at(at), inside.and(other.ne(Float.NEGATIVE_INFINITY)));
            F32 sum = ofOne.fma(weight(one, top), ofOther.times(weight(other, top)));
            merged.store(out.at(at), inside, counts.select(sum.times(inverse), 0));
        });
        // The shuffle makes every lane have its lse before one overwrites it.
        F32 sum = counts.select(total.log2().fma(ptx.of(1 / ScorePipeline.LOG2_E), top), top)
                .fromPartner(1);
        Element.FLOAT.store(lse.at(row), ptx.lane().eq(0), sum);
        return ptx.finish(Parameters.bytes(6, 0), 0, 1);
    }

    private static Pred isNan(F32 value) {
        return value.abs().bits().ge(Float.floatToRawIntBits(Float.POSITIVE_INFINITY) + 1);
    }

    private static F32 weight(F32 lse, F32 top) {
        return lse.minus(top).times(ScorePipeline.LOG2_E).exp2();
    }
}
