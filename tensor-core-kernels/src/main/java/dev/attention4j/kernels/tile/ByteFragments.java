package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.ptx.Widened;
import java.util.List;
import java.util.stream.Stream;

/**
 * Reads a tile of 8-bit elements in shared memory as a right factor of f16. {@code ldmatrix} gives each lane four
 * neighbouring bytes where a product expects two, so of every 16 columns, the factor has the even ones first.
 *
 * @param tile the bytes, as 16-bit words
 */
record ByteFragments(SharedTile tile, Element type) implements RightFactors {
    @Override
    public Factor right(I32 firstColumn) {
        Shared first = tile.at(ownRow(), firstColumn.div(2));
        return (outer, step) -> {
            List<Widened> parts = load(tile.shift(first, step * Fragment.SIZE, outer * SharedTile.CHUNK), true);
            Widened upper = parts.getFirst();
            Widened lower = parts.getLast();
            return new Fragment(upper.even(), lower.even(), upper.odd(), lower.odd());
        };
    }

    @Override
    public Factor rightTransposed(I32 firstRow) {
        Shared first = tile.at(ownRow().plus(firstRow), firstRow.ptx().of(0));
        return (outer, step) -> {
            List<Widened> parts = load(tile.shift(first, outer * Fragment.SIZE, step * SharedTile.CHUNK), false);
            Widened upper = parts.getFirst();
            Widened lower = parts.getLast();
            return new Fragment(upper.even(), upper.odd(), lower.even(), lower.odd());
        };
    }

    private List<Widened> load(Shared rows, boolean transposed) {
        return Stream.of(rows.loadHalfFragment(transposed))
                .map(word -> Widened.of(type, word))
                .toList();
    }

    private I32 ownRow() {
        return tile.origin().base().ptx().lane().and(Fragment.SIZE - 1);
    }
}
