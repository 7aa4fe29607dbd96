package dev.attention4j.kernels.transfer;

import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import java.util.ArrayList;
import java.util.List;

/**
 * Does several small copies in one launch, where each would otherwise cost as much. A copy is three numbers: its source,
 * its target and its 32-bit words. A thread owns one word of each.
 *
 * @param chained see {@link Ptx#joinChain}
 */
public record Gather(boolean chained) implements KernelRecipe {
    public static final int COPIES = 4;

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_gather", Move.THREADS / Ptx.WARP);
        if (chained) {
            ptx.joinChain();
        }
        I32 word = Strided.thread(ptx);
        List<Runnable> stores = new ArrayList<>();
        for (int copy = 0; copy < COPIES; copy++) {
            int at = Parameters.bytes(0, 3 * copy);
            Pred inside = word.lt(ptx.intParameter(at + 2 * Long.BYTES));
            Global target = ptx.longParameter(at + Long.BYTES).asPointer().plus(word, Integer.BYTES);
            I32[] value =
                    ptx.longParameter(at).asPointer().plus(word, Integer.BYTES).load(Integer.BYTES, inside);
            stores.add(() -> target.store(Integer.BYTES, inside, value));
        }
        stores.forEach(Runnable::run);
        return ptx.finish(Parameters.bytes(0, 3 * COPIES), 0, 1);
    }
}
