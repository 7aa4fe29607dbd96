package dev.attention4j.kernels.transfer;

import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * Copies integers, such as a page table, to int32, and brings each within 0 and the one number that follows the two
 * tensors. A thread owns one.
 */
public record ClampIndices() implements KernelRecipe {
    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_clamp_indices", Move.THREADS / Ptx.WARP);
        var target = new Strided(ptx, 1);
        I32 element = Strided.thread(ptx);
        I32[] at = target.indices(element.min(target.elements().minus(1)), 3);
        I32 value = read(new Strided(ptx, 0), ptx.intParameter(Parameters.bytes(2, 0)), at);
        target.at(at).store(Integer.BYTES, element.lt(target.elements()), value);
        return ptx.finish(Parameters.bytes(2, 1), 0, 1);
    }

    /** Reads an integer, whose one or two words lie along the last axis, within 0 and {@code most}; 0 if it is absent. */
    static I32 read(Strided integers, I32 most, I32... at) {
        Pred wide = integers.exists().and(integers.size(3).eq(2));
        I32 low = integers.at(at).load(Integer.BYTES, integers.exists())[0];
        I32 high = integers.at(at).plus(Integer.BYTES).load(Integer.BYTES, wide)[0];
        Pred negative = wide.select(high, low).lt(0);
        return negative.not().select(high.ne(0).or(low.geUnsigned(most)).select(most, low), 0);
    }
}
