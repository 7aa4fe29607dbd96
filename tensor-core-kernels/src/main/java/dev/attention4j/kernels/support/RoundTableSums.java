package dev.attention4j.kernels.support;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.ExactSums;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Ptx;

/** Rounds the {@link ExactSums} to DTABLES. A thread owns one element. */
public record RoundTableSums() implements KernelRecipe {
    public static final int THREADS = 128;

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_dtables", THREADS / Ptx.WARP);
        I32 elements = Operand.DTABLES.size(ptx, Operand.COLUMN);
        I32 own = ptx.block().times(THREADS).plus(ptx.thread());
        F32 sum = ExactSums.read(own.min(elements.minus(1)));
        Operand.DTABLES
                .address(ptx)
                .plus(own, Operand.DTABLES.stride(ptx, Operand.COLUMN))
                .store(Float.BYTES, own.lt(elements), sum);
        return ptx.finish(Arguments.BYTES, 0, 1);
    }
}
