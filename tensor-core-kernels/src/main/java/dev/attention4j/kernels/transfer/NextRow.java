package dev.attention4j.kernels.transfer;

import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * Steps through a table that the host has worked out, with no call from the host. The tensors are a counter, the table,
 * {@code [rows,words,1,1]}, and one row. Each launch of one warp counts, and copies the next row, or again the last.
 */
public record NextRow() implements KernelRecipe {
    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_next_row", 1);
        var table = new Strided(ptx, 1);
        I32 row = new Strided(ptx, 0)
                .at()
                .drawTicket(ptx.of(Integer.MAX_VALUE))
                .min(table.size(0).minus(1));
        ptx.loop(ptx.of(0), table.size(1), Ptx.WARP, first -> {
            I32 word = first.plus(ptx.lane());
            new Move.Bytes(Integer.BYTES)
                    .apply(table.at(row, word), new Strided(ptx, 2).at(word), word.lt(table.size(1)));
        });
        return ptx.finish(Parameters.bytes(3, 0), 0, 1);
    }
}
