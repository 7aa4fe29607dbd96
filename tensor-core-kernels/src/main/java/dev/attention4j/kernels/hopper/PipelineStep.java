package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.TileIterator;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * One tile that passes by during a job. A job in which nothing is visible has one step, which does not {@link #exists
 * exist}.
 *
 * @param code the tile's first column, plus flags
 * @param head the head of the tile
 */
record PipelineStep(I32 code, I32 head) {
    private static final int PARTIAL = 1;
    private static final int LAST = 2;

    static PipelineStep none(Ptx ptx) {
        return new PipelineStep(ptx.of(SequenceInfo.LENGTH_LIMIT), ptx.of(0));
    }

    static PipelineStep of(TileIterator walk, TileIterator.Step step, I32 head) {
        return new PipelineStep(walk.isPartial(step).select(step.start().plus(PARTIAL), step.start()), head);
    }

    static PipelineStep in(Ring.Cursor slot) {
        I32[] note = slot.note(2);
        return new PipelineStep(note[0].uniform(), note[1]);
    }

    I32[] note() {
        return new I32[] {code, head};
    }

    void set(PipelineStep other) {
        code.set(other.code);
        head.set(other.head);
    }

    PipelineStep asLast() {
        return new PipelineStep(code.plus(LAST), head);
    }

    I32 start() {
        return code.and(~(PARTIAL | LAST));
    }

    Pred exists() {
        return code.lt(SequenceInfo.LENGTH_LIMIT);
    }

    /** Whether some of the tile's scores may be hidden. */
    Pred isPartial() {
        return code.and(PARTIAL).ne(0);
    }

    Pred hasSuccessor() {
        return code.and(LAST).eq(0);
    }
}
