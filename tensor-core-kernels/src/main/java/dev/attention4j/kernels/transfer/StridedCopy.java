package dev.attention4j.kernels.transfer;

import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Ptx;

/** Copies the first tensor to the second, which has its shape. A thread owns one element. */
public record StridedCopy(Move move) implements KernelRecipe {
    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_copy", Move.THREADS / Ptx.WARP);
        var source = new Strided(ptx, 0);
        var target = new Strided(ptx, 1);
        I32 element = Strided.thread(ptx);
        I32[] at = target.indices(element, Strided.AXES);
        move.apply(source.at(at), target.at(at), element.lt(target.elements()));
        return ptx.finish(Parameters.bytes(2, 0), 0, 1);
    }
}
