package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.DropoutMask;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.RowStatistics;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.ptx.Value;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The {@linkplain RowStatistics#folded folded} statistics of a step's queries, in the slot of a ring, for tiles whose
 * columns are queries. Shared memory is the bottleneck there, so each field has a plane of its own, in which the four
 * values that a thread needs for 16 columns lie side by side. The slot's note says whether any reference is not zero.
 */
record ColumnStatistics(Variant variant, int columns, Ring.Cursor slot) {
    private static final int HELD = 4;

    /** The columns for which the writing warp has registers. */
    private static final int AT_ONCE = 64;

    static int bytes(Variant variant, int columns) {
        return planes(variant) * columns * Float.BYTES;
    }

    /** One warp fills the slot, and moves on. */
    void write(SequenceInfo sequence, PipelineStep step) {
        Ptx ptx = sequence.ptx();
        var pipeline = new ScorePipeline(sequence);
        I32 references = ptx.of(0);
        slot.claim();
        ptx.loop(ptx.of(0), ptx.of(columns), AT_ONCE, first -> {
            // Lanes past the tile's end repeat its last column.
            List<I32> own = IntStream.range(0, Math.ceilDiv(Math.min(columns, AT_ONCE), Ptx.WARP))
                    .mapToObj(
                            pass -> first.plus(ptx.lane()).plus(pass * Ptx.WARP).min(columns - 1))
                    .toList();
            List<RowStatistics> rows = own.stream()
                    .map(column -> RowStatistics.load(
                                    sequence,
                                    new Query(step.head(), step.start().plus(column)))
                            .folded(pipeline))
                    .toList();
            references.set(references.or(RowStatistics.anyReference(rows).ballot()));
            IntStream.range(0, own.size()).forEach(n -> store(own.get(n), rows.get(n)));
        });
        slot.leaveNote(references);
        slot.expect(0);
        slot.advance();
    }

    /** Waits for the slot, and returns zero if all its references are. */
    I32 await() {
        slot.awaitFull();
        return slot.note(1)[0].uniform();
    }

    /** Those that this thread holds of the 16 columns from {@code first} on. The assembler drops the unused loads. */
    List<RowStatistics> ofSlice(int first) {
        Shared start =
                slot.buffer().plus(Accumulator.firstColumn(slot.lap().ptx()).times(2 * Float.BYTES));
        List<I32[]> planes = IntStream.range(0, planes(variant))
                .mapToObj(plane ->
                        start.plus((plane * columns + first) * Float.BYTES).load(HELD * Float.BYTES))
                .toList();
        return IntStream.range(0, HELD)
                .mapToObj(c -> fromFields(planes.stream().map(plane -> plane[c]).toList()))
                .toList();
    }

    private void store(I32 column, RowStatistics row) {
        I32 place = column.and(~0b1110)
                .or(column.and(0b0110).shl(1))
                .or(column.and(0b1000).shr(2));
        Shared target = slot.buffer().plus(place.times(Float.BYTES));
        List<Value> fields = fields(row);
        for (int plane = 0; plane < fields.size(); plane++) {
            target.plus(plane * columns * Float.BYTES).store(Float.BYTES, fields.get(plane));
        }
    }

    private static int planes(Variant variant) {
        return variant.has(Feature.DROPOUT) ? 5 : 3;
    }

    private static List<Value> fields(RowStatistics row) {
        List<Value> fields = new ArrayList<>(List.of(row.reference(), row.logFactor(), row.delta()));
        row.rowKey().ifPresent(key -> fields.addAll(List.of(key.low(), key.high())));
        return fields;
    }

    private RowStatistics fromFields(List<I32> fields) {
        return new RowStatistics(
                fields.get(0).asFloat(),
                fields.get(1).asFloat(),
                fields.get(2).asFloat(),
                variant.has(Feature.DROPOUT)
                        ? Optional.of(new DropoutMask.RowKey(fields.get(3), fields.get(4)))
                        : Optional.empty());
    }
}
