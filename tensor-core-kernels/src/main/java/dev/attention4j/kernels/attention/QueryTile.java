package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.tile.GlobalRows;
import dev.attention4j.kernels.tile.Strips;
import java.util.List;

/**
 * The queries of one tile. With {@link Variant#packedHeads} of n, n rows in a row are one query's heads.
 *
 * @param head the first of the packed heads
 * @param start the tile's first row among all that the sequence has for these heads
 */
public record QueryTile(SequenceInfo sequence, I32 head, I32 start, int size) {
    /** The queries of a tile at a place in the grid, whose heads are counted in packs. */
    public static QueryTile of(SequenceInfo sequence, I32 pack, I32 tile, int size) {
        return new QueryTile(sequence, pack.times(sequence.variant().packedHeads()), tile.times(size), size);
    }

    public I32 keyHead() {
        return Scalar.GROUP.quotient(head);
    }

    /** The rows from this tile's first to the sequence's last. */
    public I32 remaining() {
        return sequence.queryLength().times(packed()).minus(start);
    }

    public Pred isEmpty() {
        return remaining().lt(1);
    }

    public I32 firstQuery() {
        return start.div(packed());
    }

    public Query query(I32 row) {
        I32 place = start.plus(row);
        return packed() == 1 ? new Query(head, place) : new Query(head.plus(place.rem(packed())), place.div(packed()));
    }

    /** The queries of the rows that this thread holds. */
    public List<Query> held(Strips strips) {
        return strips.rows().stream().map(this::query).toList();
    }

    /** The tile's rows in a tensor shaped as q or out. */
    public GlobalRows rows(Operand operand) {
        int run = packed() == 1 ? GlobalRows.UNBROKEN : 1;
        return sequence.rows(operand, row -> sequence.row(operand, query(row)), remaining(), run);
    }

    private int packed() {
        return sequence.variant().packedHeads();
    }
}
