package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.GradientParts;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * Finds the job that has a number in the {@link Grid}. A grid with a batch of 1 runs through all sequences, which then
 * lie end to end: each takes the tiles from the one with its first row on, and shifts those of the later ones by one. So
 * short sequences beside a long one leave few numbers unused.
 */
record Numbering(Ptx ptx, Traffic traffic) {
    I32 count() {
        return Scalar.GRID_BATCH.asInt(ptx).times(Scalar.GRID_HEADS.asInt(ptx)).times(Scalar.GRID_TILES.asInt(ptx));
    }

    /** The longest jobs come first: under a causal mask, those of the first keys and of the last queries. */
    WorkTile job(I32 number) {
        Grid.Place place = Grid.place(number);
        I32 piece = traffic.ownsKeys() ? place.tile() : Grid.reversed(place.tile());
        I32 tile = GradientParts.tile(traffic.variant(), piece);
        I32 batch = place.batch().copy();
        I32 end = Scalar.GRID_BATCH.asInt(ptx).eq(1).select(Scalar.SEQUENCES.asInt(ptx), batch.plus(1));
        I32 firstTile = ptx.of(0);
        ptx.loop(() -> batch.plus(1).lt(end), () -> {
            I32 middle = batch.plus(end).div(2);
            SequenceInfo sequence = SequenceInfo.load(traffic.variant(), middle);
            I32 start = traffic.ownsKeys() ? sequence.keyStart() : sequence.queryStart();
            I32 first = start.div(traffic.shape().rows()).plus(middle);
            Pred reached = tile.ge(first);
            firstTile.set(reached.select(first, firstTile));
            batch.set(reached.select(middle, batch));
            end.set(reached.select(end, middle));
        });
        I32 start = tile.minus(firstTile).times(traffic.shape().rows());
        return new WorkTile(
                SequenceInfo.load(traffic.variant(), batch),
                place.head(),
                start,
                GradientParts.of(traffic.variant(), piece).part());
    }

    Pred exists(WorkTile job) {
        return job.start()
                .lt(
                        traffic.ownsKeys()
                                ? job.sequence().keyLength()
                                : job.sequence().queryLength());
    }
}
