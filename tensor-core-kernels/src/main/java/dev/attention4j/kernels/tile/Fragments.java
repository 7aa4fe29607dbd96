package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;

/**
 * Reads a tile in shared memory as a factor. Where an element has several pieces, these take turns chunk by chunk, and
 * this reads one of them.
 */
public record Fragments(SharedTile tile, int pieces, int piece) implements RightFactors {
    /** A warp's strips as the left factor of a product. */
    public Factor left(Strips strips) {
        Shared first = downwards(strips.top(), ptx().of(0));
        return (strip, step) ->
                shift(first, strip * strips.step(), step * Fragment.SIZE).loadFragment(false);
    }

    /** Strips of the transposed tile as a left factor. They span a power of two, to which they are aligned. */
    public Factor leftTransposed(Strips strips) {
        Shared first = sideways(ptx().of(0), strips.top());
        return (strip, step) ->
                shift(first, step * Fragment.SIZE, strip * strips.step()).loadFragment(true);
    }

    @Override
    public Factor right(I32 firstColumn) {
        Shared first = downwards(ptx().of(0), firstColumn);
        return (outer, step) ->
                shift(first, step * Fragment.SIZE, outer * Fragment.SIZE).loadFragment(true);
    }

    @Override
    public Factor rightTransposed(I32 firstRow) {
        Shared first = sideways(firstRow, ptx().of(0));
        return (outer, step) ->
                shift(first, outer * Fragment.SIZE, step * Fragment.SIZE).loadFragment(false);
    }

    /** This lane's row of a fragment whose second 8×8 part lies below the first. */
    Shared downwards(I32 row, I32 column) {
        I32 lane = ptx().lane();
        return at(row.plus(lane.and(15)), column.plus(lane.and(16).shr(1)));
    }

    /** This lane's row of a fragment whose second 8×8 part lies beside the first. */
    private Shared sideways(I32 row, I32 column) {
        I32 lane = ptx().lane();
        return at(lane.and(7).plus(lane.and(16).shr(1)).plus(row), column.plus(lane.and(8)));
    }

    private Shared at(I32 row, I32 column) {
        return tile.at(row, pieces == 1 ? column : column.times(pieces));
    }

    private Shared shift(Shared address, int down, int across) {
        return tile.shift(address, down, across * pieces + piece * SharedTile.CHUNK);
    }

    private Ptx ptx() {
        return tile.origin().base().ptx();
    }
}
