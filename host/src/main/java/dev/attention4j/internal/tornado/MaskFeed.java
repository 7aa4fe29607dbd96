package dev.attention4j.internal.tornado;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.kernels.tornado.MaskPass;
import java.lang.foreign.MemorySegment;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Sends a dense mask to the device's summary pass, in as many pieces as it takes. */
final class MaskFeed {
    /** The most bytes of a mask that are on the device at once, unless one strip of 64 queries has more. */
    private static final long PIECE_BYTES = 32 << 20;

    /** A small device gets smaller pieces. */
    private static final int PIECES_IN_MEMORY = 256;

    final Step step;
    private final ByteArray strips;

    MaskFeed(Tensor capacity, TornadoCard card, IntArray summary, HostArrays arrays) {
        KernelContext context = new KernelContext();
        IntArray launch = arrays.ints(MaskPass.PARAMETERS);
        strips = arrays.bytes(bytes(capacity, card));
        step = new Step("mask", launch, context)
                .sending(strips)
                .task(
                        MaskPass.THREADS,
                        1,
                        (graph, id) -> graph.task(id, MaskPass::summarize, context, launch, strips, summary));
        prepare(Tensor.placeholder(DataType.BOOL, 1, 1, 1, 1), 0, 1);
    }

    /** Returns the size of the buffer through which masks up to this size pass. */
    static long bytes(Tensor mask, TornadoCard card) {
        long piece = Math.min(PIECE_BYTES, card.memoryBytes() / PIECES_IN_MEMORY);
        return Math.min(Math.max(piece, stripBytes(mask)), stripCount(mask) * stripBytes(mask));
    }

    /** Summarises a mask that has elements, and returns the layout of the result. */
    SummaryLayout summarize(Tensor given, Program program) {
        Tensor mask = Segments.withoutRepeats(given);
        long count = stripCount(mask);
        long atOnce = strips.getSize() / stripBytes(mask);
        for (long first = 0; first < count; first += atOnce) {
            long end = Math.min(count, first + atOnce);
            for (long strip = first; strip < end; strip++) {
                Tensor rows = strip(mask, strip);
                MemorySegment place = strips.getSegment().asSlice((strip - first) * stripBytes(mask));
                Tensor.wrap(DataType.BOOL, place, rows.shape()).copyFrom(rows);
            }
            prepare(mask, first, end - first);
            program.run(step);
        }
        return SummaryLayout.of(mask);
    }

    private void prepare(Tensor mask, long firstStrip, long count) {
        LaunchWriter writer = new LaunchWriter(step.launch());
        writer.put(MaskPass.FIRST_STRIP, firstStrip);
        writer.put(MaskPass.QUERIES, mask.size(2));
        writer.put(MaskPass.KEYS, mask.size(3));
        writer.put(MaskPass.BITS, SummaryLayout.of(mask).bitsStart());
        step.resize(count * SummaryLayout.table(mask).size(3));
    }

    private static Tensor strip(Tensor mask, long number) {
        long down = SummaryLayout.table(mask).size(2);
        long plane = number / down;
        long first = number % down * MaskSummary.BLOCK;
        return mask.select(0, plane / mask.size(1))
                .select(0, plane % mask.size(1))
                .slice(0, first, Math.min(mask.size(2), first + MaskSummary.BLOCK));
    }

    private static long stripCount(Tensor mask) {
        return mask.size(0) * mask.size(1) * SummaryLayout.table(mask).size(2);
    }

    private static long stripBytes(Tensor mask) {
        return Math.min(mask.size(2), MaskSummary.BLOCK) * mask.size(3);
    }
}
