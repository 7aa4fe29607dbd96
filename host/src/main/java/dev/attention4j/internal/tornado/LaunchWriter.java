package dev.attention4j.internal.tornado;

import dev.attention4j.internal.problem.Band;
import dev.attention4j.internal.problem.Dropout;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.tornado.LaunchBlock;
import dev.attention4j.kernels.tornado.Numbers;
import java.util.Map;
import java.util.function.IntToLongFunction;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Fills a kernel's parameter block, as {@link LaunchBlock} lays it out. */
record LaunchWriter(IntArray launch) {
    private static final Map<Slot, Integer> LAYOUTS = Map.ofEntries(
            Map.entry(Slot.Q, LaunchBlock.Q),
            Map.entry(Slot.K, LaunchBlock.K),
            Map.entry(Slot.V, LaunchBlock.V),
            Map.entry(Slot.K_SCALE, LaunchBlock.K_SCALE),
            Map.entry(Slot.V_SCALE, LaunchBlock.V_SCALE),
            Map.entry(Slot.OUT, LaunchBlock.OUT),
            Map.entry(Slot.LSE, LaunchBlock.LSE),
            Map.entry(Slot.STATISTICS, LaunchBlock.STATISTICS),
            Map.entry(Slot.DOUT, LaunchBlock.DOUT),
            Map.entry(Slot.DLSE, LaunchBlock.DLSE),
            Map.entry(Slot.DQ, LaunchBlock.DQ),
            Map.entry(Slot.DK, LaunchBlock.DK),
            Map.entry(Slot.DV, LaunchBlock.DV));

    /** Returns the length of a block. It has one more sequence, an empty one, for a launch with nothing to do. */
    static long ints(long sequences, long items) {
        return LaunchBlock.HEADER + (sequences + 1) * LaunchBlock.SEQUENCE_INTS + items * LaunchBlock.ITEM_INTS;
    }

    /** Writes the header and the sequences, given where the problem's tensors lie. */
    void describe(Problem problem, Buffers buffers, SummaryLayout summary) {
        LAYOUTS.forEach((slot, at) -> {
            if (buffers.has(slot)) {
                ArrayTensor tensor = buffers.tensor(slot);
                put(at, tensor.start());
                for (int axis = 0; axis < 3; axis++) {
                    put(
                            at + 1 + axis,
                            tensor.view().size(axis) == 1 ? 0 : tensor.view().stride(axis));
                }
            }
        });
        boolean hasPositions = buffers.has(Slot.KV_LENGTHS);
        put(LaunchBlock.LENGTH_ADDEND, hasPositions ? problem.queryCapacity() : problem.keyCapacity());
        put(LaunchBlock.SEQUENCES, problem.batch());
        put(LaunchBlock.HEADS, problem.heads());
        put(LaunchBlock.GROUP, problem.group());
        put(LaunchBlock.FLOAT_TABLES, buffers.tensor(Slot.FLOAT_TABLES).start());
        put(LaunchBlock.TRAINED, problem.trainedElements());
        launch.set(LaunchBlock.MASK_BITS, summary.bitsStart());
        launch.set(LaunchBlock.DIRECTORY, summary.directoryStart());
        long[] extent = extent(problem);
        for (int axis = 0; axis < extent.length; axis++) {
            boolean varies = problem.has(Slot.BIAS) && problem.tensor(Slot.BIAS).size(axis) > 1;
            put(
                    LaunchBlock.BIAS_STRIDES + axis,
                    varies ? buffers.view(Slot.BIAS).stride(axis) : 0);
            put(LaunchBlock.MASK_STRIDES + axis, summary.strides().get(axis));
            put(LaunchBlock.DIRECTORY_STRIDES + axis, summary.directoryStrides().get(axis));
            put(LaunchBlock.EXTENT + axis, extent[axis]);
        }
        Dropout dropout = problem.dropout();
        put(LaunchBlock.DROP_BELOW, dropout.threshold());
        putLongs(
                LaunchBlock.DROPOUT,
                dropout.seedKey(),
                dropout.batchOrigin(),
                dropout.headOrigin(),
                dropout.queryOrigin());
        boolean ownSlopes = Buffers.slopeRows(problem) > 1;
        for (int batch = 0; batch < problem.batch(); batch++) {
            Sequence sequence = problem.sequence(batch);
            int record = LaunchBlock.sequence(batch);
            describe(record, sequence, problem);
            put(
                    record + LaunchBlock.KEY_START,
                    problem.storage().pagedKeys()
                            ? batch * buffers.view(Slot.PAGE_TABLE).stride(0)
                            : sequence.keyStart());
            put(record + LaunchBlock.SLOPES, Numbers.slopes(problem.heads(), ownSlopes ? batch : 0));
            put(record + LaunchBlock.OUTER, batch);
            put(record + LaunchBlock.LENGTH_AT, hasPositions ? batch : 0);
        }
        for (int field = 0; field < LaunchBlock.SEQUENCE_INTS; field++) {
            put(LaunchBlock.sequence(problem.batch()) + field, 0);
        }
    }

    /** Writes the list of work, and returns its length. Items that do nothing fill it up to the least length, or to 1. */
    int list(Problem problem, Cut cut, int least) {
        int start = LaunchBlock.sequence(problem.batch() + 1);
        int count = 0;
        for (int batch = 0; batch < problem.batch(); batch++) {
            int items = (int) cut.items(problem, problem.sequence(batch));
            for (int n = 0; n < items; n++) {
                // Under a causal mask the last queries and the first keys take longest, so they start first.
                putItem(start, count++, batch, (cut.along() == Cut.Along.KEYS ? n : items - 1L - n) * cut.size());
            }
        }
        for (int n = count; n < Math.max(1, least); n++) {
            putItem(start, n, problem.batch(), 0);
        }
        listed(start, Math.max(count, least));
        return Math.max(count, least);
    }

    /** Writes a list of work whose items are sources and targets, and returns its length, which is at least 1. */
    int listMoves(int count, IntToLongFunction source, IntToLongFunction target) {
        putItem(LaunchBlock.HEADER, 0, -1, 0);
        for (int n = 0; n < count; n++) {
            putItem(LaunchBlock.HEADER, n, source.applyAsLong(n), target.applyAsLong(n));
        }
        listed(LaunchBlock.HEADER, count);
        return Math.max(1, count);
    }

    void put(int at, long value) {
        launch.set(at, Math.toIntExact(value));
    }

    /** Returns the sizes that the gradient of the bias covers. None is 0. */
    static long[] extent(Problem problem) {
        long[] extent = {problem.batch(), problem.heads(), problem.longestQuery(), problem.longestKey()};
        for (int axis = 0; axis < extent.length; axis++) {
            extent[axis] = Math.max(
                    Math.max(1, extent[axis]),
                    problem.has(Slot.BIAS) ? problem.tensor(Slot.BIAS).size(axis) : 1);
        }
        return extent;
    }

    private void describe(int record, Sequence sequence, Problem problem) {
        Band band = problem.band();
        put(record + LaunchBlock.QUERY_START, sequence.queryStart());
        put(record + LaunchBlock.QUERIES, sequence.queryLength());
        // If the window leaves no key to any query, there may be no live row to read.
        boolean isEvicted = problem.storage().pagedKeys() && band.firstKey(sequence, 0) == sequence.keyLength();
        put(record + LaunchBlock.KEYS, isEvicted ? 0 : sequence.keyLength());
        // A side that lies beyond all keys for all queries may as well lie just beyond them.
        put(
                record + LaunchBlock.LOWEST,
                Math.clamp(sequence.offset() - band.left(), -sequence.queryLength(), sequence.keyLength()));
        put(
                record + LaunchBlock.HIGHEST,
                Math.clamp(sequence.offset() + band.right(), -sequence.queryLength(), sequence.keyLength()));
        put(record + LaunchBlock.OFFSET, sequence.offset() % LaunchBlock.OFFSET_UNIT);
        put(record + LaunchBlock.OFFSET + 1, sequence.offset() / LaunchBlock.OFFSET_UNIT);
    }

    private void listed(int start, int count) {
        launch.set(LaunchBlock.WORK, start);
        launch.set(LaunchBlock.ITEMS, Math.max(1, count));
    }

    private void putItem(int start, int number, long first, long second) {
        put(start + number * LaunchBlock.ITEM_INTS, first);
        put(start + number * LaunchBlock.ITEM_INTS + 1, second);
    }

    private void putLongs(int at, long... values) {
        for (int n = 0; n < values.length; n++) {
            launch.set(at + 2 * n, (int) values[n]);
            launch.set(at + 2 * n + 1, (int) (values[n] >> Integer.SIZE));
        }
    }
}
