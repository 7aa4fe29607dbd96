package dev.attention4j.kernels.transfer;

import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * Writes new tokens into pages. The tensors are the rows, {@code [tokens,2,1,1]}, with each token's page, or −1 for
 * none, and its row there; then the keys, {@code [1,tokens,heads,size]}, and their pages; then the same for values. A
 * thread owns one element of each.
 *
 * @param chained see {@link Ptx#joinChain}
 */
public record Append(Move keys, Move values, boolean chained) implements KernelRecipe {
    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_append", Move.THREADS / Ptx.WARP);
        if (chained) {
            ptx.joinChain();
        }
        write(keys, new Strided(ptx, 1), new Strided(ptx, 2));
        write(values, new Strided(ptx, 3), new Strided(ptx, 4));
        return ptx.finish(Parameters.bytes(5, 0), 0, 1);
    }

    private static void write(Move move, Strided tokens, Strided pages) {
        I32 element = Strided.thread(tokens.ptx());
        Pred inside = element.lt(tokens.elements());
        I32[] at = tokens.indices(element, Strided.AXES);
        I32[] row = new Strided(tokens.ptx(), 0).at(at[1]).load(2 * Integer.BYTES, inside);
        move.apply(tokens.at(at), pages.at(row[0], at[2], row[1], at[3]), inside.and(row[0].ge(0)));
    }
}
