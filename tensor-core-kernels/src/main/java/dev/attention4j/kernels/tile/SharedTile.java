package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.I64;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import java.util.List;
import java.util.function.IntFunction;

/**
 * A tile of 16-bit elements in shared memory, as panels of 64 columns. Within a panel's row of 128 bytes, chunk {@code
 * n} of 16 bytes lies at {@code n ^ (row % 8)}, so that no access has a bank conflict. Hopper's copy engine and {@code
 * wgmma} know this layout as the 128-byte swizzle.
 *
 * @param origin aligned to 128 bytes
 */
public record SharedTile(Shared origin, int rows, int columns) {
    public static final int PANEL = 64;
    public static final int ROW_BYTES = 2 * PANEL;
    public static final int CHUNK_BYTES = 16;

    static final int CHUNK = CHUNK_BYTES / 2;
    private static final int CHUNKS = PANEL / CHUNK;

    @FunctionalInterface
    private interface Move {
        void apply(Shared here, Global there, int bytes, Pred exists);
    }

    /** The warps that move some rows of the tile; {@code thread} counts among them. */
    private record Movers(I32 thread, int warps, I32 top, int rows) {}

    public static int bytes(int rows, int columns) {
        return rows * Math.ceilDiv(columns, PANEL) * ROW_BYTES;
    }

    /** The rows of a tile that a block of this many warps moves must be a multiple of this. */
    public static int rowsPerPass(int warps) {
        return warps * Ptx.WARP / CHUNKS;
    }

    /** The first byte after this tile. */
    public Shared end() {
        return origin.plus(bytes(rows, columns));
    }

    /** The whole block starts to copy the rows here, with zeros for rows and columns that do not exist. */
    void load(GlobalRows source, int elements) {
        move(source, elements, Shared::copyFrom);
    }

    /** The same by the first few warps of the block, for rows that allow the widest access. */
    public void loadByWarps(int warps, GlobalRows source) {
        moveChunks(new Movers(ptx().thread(), warps, ptx().of(0), rows), source, Shared::copyFrom);
    }

    /** The whole block copies the rows that exist to device memory. */
    public void store(GlobalRows target) {
        move(target, columns, SharedTile::storePiece);
    }

    /** One warp copies a strip that it has written to device memory, and may then write it again. */
    public void storeStrip(I32 top, GlobalRows target) {
        ptx().warpBarrier();
        moveChunks(new Movers(ptx().lane(), 1, top, Fragment.SIZE), target, SharedTile::storePiece);
        ptx().warpBarrier();
    }

    /** Writes a warp's strips. */
    public void write(Factor values, Strips strips) {
        Shared first = at(strips.rows().getFirst(), Accumulator.firstColumn(ptx()));
        for (int step = 0; step * Fragment.SIZE < columns; step++) {
            for (int strip = 0; strip < strips.count(); strip++) {
                List<I32> parts = values.at(strip, step).parts();
                for (int n = 0; n < parts.size(); n++) {
                    shift(first, strips.offset(2 * strip + n % 2), step * Fragment.SIZE + n / 2 * CHUNK)
                            .store(4, parts.get(n));
                }
            }
        }
    }

    /** As {@link #write}, in a quarter of the instructions, from sm_90 on. */
    public void writeFragments(Factor values, Strips strips) {
        Shared first = fragments().downwards(strips.top(), ptx().of(0));
        for (int step = 0; step * Fragment.SIZE < columns; step++) {
            for (int strip = 0; strip < strips.count(); strip++) {
                shift(first, strip * strips.step(), step * Fragment.SIZE).storeFragment(values.at(strip, step));
            }
        }
    }

    /** The whole block stores its strips by way of this tile, which turns them into whole rows. */
    public void storeThrough(Factor values, Strips strips, GlobalRows target) {
        write(values, strips);
        ptx().barrier();
        store(target);
    }

    public Fragments fragments() {
        return new Fragments(this, 1, 0);
    }

    /** The address of an element. */
    public Shared at(I32 row, I32 column) {
        I32 inRow = column.and(PANEL - 1).shl(1).xor(row.and(CHUNKS - 1).times(CHUNK_BYTES));
        return origin.plus(
                column.div(PANEL).times(rows).plus(row).times(ROW_BYTES).plus(inRow));
    }

    /** Moves an address by steps that carry nothing within a group of eight rows or within a panel. */
    public Shared shift(Shared address, int down, int across) {
        return address.xor((across % PANEL * 2) ^ (down % CHUNKS * CHUNK_BYTES))
                .plus((across / PANEL * rows + down) * ROW_BYTES);
    }

    private static void storePiece(Shared here, Global there, int bytes, Pred exists) {
        there.store(bytes, exists, here.load(bytes));
    }

    private void move(GlobalRows global, int elements, Move move) {
        if (global.accessBytes() == CHUNK_BYTES) {
            moveChunks(new Movers(ptx().thread(), ptx().warps(), ptx().of(0), rows), global, move);
        } else {
            movePieces(global, elements, move);
        }
    }

    /** Eight threads take a panel's row, so one address serves a thread in all panels. */
    private void moveChunks(Movers movers, GlobalRows global, Move move) {
        int pass = rowsPerPass(movers.warps);
        int run = Math.min(global.run(), Integer.lowestOneBit(movers.rows));
        I32 row = movers.thread.div(CHUNKS).plus(movers.top);
        I32 column = movers.thread.rem(CHUNKS).times(CHUNK);

        IntFunction<Pred> hasRow = global.hasBelow(row);
        I64 passStride = global.rowStride().times(pass);
        Shared first = at(row, column);
        Global there = null;
        for (int down = 0; down < movers.rows; down += pass) {
            boolean follows = down > 0 && (global.run() == GlobalRows.UNBROKEN || down % run != 0);
            there = follows
                    ? there.plus(passStride)
                    : global.address().apply(row.plus(down)).plus(column, 2);
            Pred exists = hasRow.apply(down);
            for (int across = 0; across < columns; across += PANEL) {
                Pred inside = across + PANEL <= columns ? exists : exists.and(column.lt(columns - across));
                move.apply(shift(first, down, across), there.plus(2 * across), CHUNK_BYTES, inside);
            }
        }
    }

    /** The slow way, for any alignment and any stride between columns. */
    private void movePieces(GlobalRows global, int elements, Move move) {
        int bytes = global.type().bytes();
        int width = global.accessBytes() / bytes;
        int pieces = Accumulator.padded(elements) / width;
        ptx().loop(ptx().thread(), ptx().of(rows * pieces), ptx().threads(), piece -> {
            I32 row = piece.div(pieces);
            I32 column = piece.rem(pieces).times(width);
            I32 offset = column.times(bytes);
            move.apply(
                    at(row, offset.div(2)).plus(offset.rem(2)),
                    global.address().apply(row).plus(column, global.columnStride()),
                    global.accessBytes(),
                    global.has(row).and(column.lt(elements)));
        });
    }

    private Ptx ptx() {
        return origin.base().ptx();
    }
}
