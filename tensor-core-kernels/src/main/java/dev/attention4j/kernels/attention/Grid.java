package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * The order in which blocks take the tiles of all heads. Heads come in sections whose keys and values fit the L2 cache
 * together. Within a section, tile 0 of every head comes first, then tile 1, so that a kernel which numbers its
 * longest tiles first leaves only short ones for the end.
 *
 * @param heads those of one sequence
 * @param tiles those of one head
 * @param section the heads in a section, which may span sequences
 */
public record Grid(long batch, long heads, long tiles, long section) {
    /** One block's piece of work. */
    public record Place(I32 batch, I32 head, I32 tile) {}

    public long blocks() {
        return batch * heads * tiles;
    }

    /** Returns a copy of the arguments with this grid in them. */
    public Arguments in(Arguments arguments) {
        long whole = Math.clamp(section, 1, Math.max(1, batch * heads));
        return arguments
                .copy()
                .set(Scalar.GRID_BATCH, batch)
                .set(Scalar.GRID_HEADS, heads)
                .set(Scalar.GRID_TILES, tiles)
                .set(Scalar.GRID_SECTION, whole)
                .set(Scalar.GRID_SECTION_BLOCKS, whole * tiles)
                .set(Scalar.GRID_LAST_SECTION, (batch * heads - 1) % whole + 1);
    }

    /** The piece of work with this number, which is below {@link #blocks}. */
    public static Place place(I32 number) {
        Ptx ptx = number.ptx();
        I32 section = Scalar.GRID_SECTION.asInt(ptx);
        I32 firstHead = Scalar.GRID_SECTION_BLOCKS.quotient(number).times(section);
        I32 rest = Scalar.GRID_SECTION_BLOCKS.remainder(number);
        Pred whole = firstHead.plus(section).lt(Scalar.GRID_BATCH.asInt(ptx).times(Scalar.GRID_HEADS.asInt(ptx)));
        I32 tile = whole.select(Scalar.GRID_SECTION.quotient(rest), Scalar.GRID_LAST_SECTION.quotient(rest));
        I32 head = firstHead.plus(
                whole.select(Scalar.GRID_SECTION.remainder(rest), Scalar.GRID_LAST_SECTION.remainder(rest)));
        return new Place(Scalar.GRID_HEADS.quotient(head), Scalar.GRID_HEADS.remainder(head), tile);
    }

    /** A tile's number counted from the end: under a causal mask, the last queries have the most keys. */
    public static I32 reversed(I32 tile) {
        return Scalar.GRID_TILES.asInt(tile.ptx()).minus(1).minus(tile);
    }
}
