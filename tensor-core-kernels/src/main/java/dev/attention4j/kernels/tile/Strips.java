package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The rows of a tile that one warp owns: strips of 16, of which each thread holds two rows.
 *
 * @param top the first row of the first strip
 * @param step the rows from one strip to the next
 */
public record Strips(I32 top, int count, int step) {
    /** Divides a tile's rows evenly among all warps of the block. */
    public static Strips of(Ptx ptx, int rows) {
        int share = rows / ptx.warps();
        // Unlike Ptx.warp, this takes no register: the assembler can make it again wherever it is needed.
        return new Strips(ptx.thread().div(Ptx.WARP).times(share), share / Fragment.SIZE, Fragment.SIZE);
    }

    /** The number of rows that a thread holds. */
    public int held() {
        return 2 * count;
    }

    /** The distance from a thread's first row to its row {@code r}. */
    public int offset(int r) {
        return r / 2 * step + r % 2 * 8;
    }

    /** The places in the tile of the rows that this thread holds. */
    public List<I32> rows() {
        I32 first = top.plus(top.ptx().lane().shr(2));
        return IntStream.range(0, held()).mapToObj(r -> first.plus(offset(r))).toList();
    }
}
