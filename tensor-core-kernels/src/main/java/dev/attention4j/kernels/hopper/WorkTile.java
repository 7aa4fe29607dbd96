package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.GradientParts;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * One tile of queries, or of keys, that a block owns until its results are stored.
 *
 * @param head a query head, or a key head
 * @param start the tile's first row
 * @param part see {@link GradientParts}
 */
record WorkTile(SequenceInfo sequence, I32 head, I32 start, I32 part) {
    private static final int NOTE_WORDS = 4;

    /** Waits for a slot of the residents, and tells whether it holds a job or the word that there are no more. */
    static Pred await(Ring.Cursor slot) {
        slot.awaitFull();
        return slot.note(1)[0].uniform().ge(0);
    }

    static WorkTile in(Ring.Cursor slot, Variant variant) {
        I32[] note = slot.note(NOTE_WORDS);
        return new WorkTile(SequenceInfo.load(variant, note[0]), note[1], note[2], note[3]);
    }

    static I32[] noMore(Ptx ptx) {
        return new I32[] {ptx.of(-1)};
    }

    I32[] note() {
        return new I32[] {sequence.batch(), head, start, part};
    }

    GradientParts parts() {
        return new GradientParts(sequence.variant(), part);
    }

    QueryTile queries(TileShape shape) {
        return new QueryTile(sequence, head, start, shape.rows());
    }
}
