package dev.attention4j.kernels.transfer;

import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/** Sums the first tensor over axis 1, in order, into the second, which is f32. A thread owns one sum. */
public record SumAxis(Element type) implements KernelRecipe {
    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_sum", Move.THREADS / Ptx.WARP);
        var terms = new Strided(ptx, 0);
        var sums = new Strided(ptx, 1);
        I32 element = Strided.thread(ptx);
        Pred inside = element.lt(sums.elements());
        I32[] at = sums.indices(element, 3);
        F32 sum = ptx.of(0f);
        ptx.loop(ptx.of(0), terms.size(1), 1, n -> sum.set(sum.plus(type.load(terms.at(at[0], n, at[2]), inside))));
        Element.FLOAT.store(sums.at(at), inside, sum);
        return ptx.finish(Parameters.bytes(2, 0), 0, 1);
    }
}
