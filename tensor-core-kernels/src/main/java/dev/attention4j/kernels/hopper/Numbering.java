package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.GradientParts;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Varlen;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/** Finds the job that has a number in the {@link Grid}, which may run through {@link Varlen} sequences end to end. */
record Numbering(Ptx ptx, Traffic traffic) {
    I32 count() {
        return Scalar.GRID_BATCH.asInt(ptx).times(Scalar.GRID_HEADS.asInt(ptx)).times(Scalar.GRID_TILES.asInt(ptx));
    }

    /** The longest jobs come first: under a causal mask, those of the first keys and of the last queries. */
    WorkTile job(I32 number) {
        Grid.Place place = Grid.place(number);
        I32 piece = traffic.ownsKeys() ? place.tile() : Grid.reversed(place.tile());
        I32 tile = GradientParts.tile(traffic.variant(), piece);
        int rows = traffic.shape().rows();
        Varlen found = Varlen.find(
                traffic.variant(),
                place.batch(),
                tile,
                traffic.ownsKeys() ? SequenceInfo::keyStart : SequenceInfo::queryStart,
                rows);
        I32 start = found.tile().times(rows);
        return new WorkTile(
                SequenceInfo.load(traffic.variant(), found.batch()),
                place.head(),
                start,
                GradientParts.of(traffic.variant(), piece).part());
    }

    Pred exists(WorkTile job) {
        SequenceInfo sequence = job.sequence();
        return Varlen.ifTaken(
                sequence, job.start().lt(traffic.ownsKeys() ? sequence.keyLength() : sequence.queryLength()));
    }
}
