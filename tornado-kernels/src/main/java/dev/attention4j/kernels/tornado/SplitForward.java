package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/**
 * Forward for few queries, as in decoding. Each sequence's keys are split among work groups, and the query heads that
 * share a key head share each read of it: a tile's 4 or 8 rows run through those heads, and then through the queries.
 * A tile has as many keys as the group has threads.
 */
public final class SplitForward {
    /** For batch-invariant bits, a split starts at each multiple of this many keys. */
    public static final int INVARIANT_KEYS = 512;

    /** The terms of a dot product that are staged at once: 64 bytes of each 16-bit key. */
    private static final int DEPTH = 32;
    /** A partial result is a row of weighted sums, and then its maximum and its sum. */
    private static final int TRAILER = 2;

    private SplitForward() {}

    /** Returns the local memory of {@link #attendToSplit}, in floats. */
    public static int localFloats(TileSpec tile, int headSize) {
        return tile.rows * (headSize + tile.columns) + stageFloats(tile) + tile.exchangeFloats();
    }

    /** Returns the work groups that share the columns of the values. Each finds the scores, and so reads all of the keys. */
    public static int columnGroups(TileSpec tile, int valueSize) {
        return (tile.slices(valueSize) + OutputSlices.MOST - 1) / OutputSlices.MOST;
    }

    /** Returns the floats that one work item needs for one key head and one split. */
    public static int partialFloats(TileSpec tile, int valueSize) {
        return tile.rows * (valueSize + TRAILER);
    }

    /**
     * The grid has the {@link #columnGroups} for each split, each work item and each key head. A thread owns a key in the
     * first product, and a column of each of the group's slices of the values in the second. For batch-invariant bits the
     * grid has every split of {@link #INVARIANT_KEYS}, or else one that walks through them all.
     */
    @SuppressWarnings("ShortCircuitBoolean") // One branch, not nested ones.
    public static void attendToSplit(
            KernelContext context,
            Spec spec,
            TileSpec tile,
            IntArray parameters,
            IntArray lengths,
            IntArray pages,
            IntArray summary,
            FloatArray bias,
            FloatArray numbers,
            IntArray integers,
            FloatArray q,
            FloatArray k,
            ShortArray k16,
            ByteArray k8,
            FloatArray v,
            ShortArray v16,
            ByteArray v8,
            FloatArray partials) {
        float[] queries = context.allocateFloatLocalArray(spec.headSize * tile.rows);
        float[] stage = context.allocateFloatLocalArray(stageFloats(tile));
        float[] scores = context.allocateFloatLocalArray(tile.columns * tile.rows);
        float[] exchange = context.allocateFloatLocalArray(tile.exchangeFloats());
        int thread = context.localIdx;
        int group = context.groupIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        int across = columnGroups(tile, spec.valueSize);
        int slices = (tile.slices(spec.valueSize) + across - 1) / across;
        int column = group % across * slices * tile.columns + thread;
        int partial = group / across;
        int splits = launch.get(LaunchBlock.SPLITS);
        Work work = new Work(launch, partial / splits);
        TileSoftmax softmax = new TileSoftmax(tile, tile.rows, thread);
        int sharing = launch.get(LaunchBlock.GROUP);
        int query = (work.first + softmax.row) / sharing;
        Operands operands =
                new Operands(spec, launch, lengths, pages, summary, bias, numbers, integers, q, k, k16, k8, v, v16, v8);
        Head head = new Head(
                spec, operands, new BatchEntry(launch, lengths, work.batch), queryHead(sharing, work, softmax.row));
        for (int cell = thread; cell < spec.headSize * tile.rows; cell += tile.threads) {
            queries[cell] = head.q.get(query, cell / tile.rows);
        }

        int firstKey = head.visibility.firstKey(work.first / sharing, tile.columns);
        int endKey = head.visibility.endKey((work.first + tile.rows - 1) / sharing + 1);
        int tiles = (Math.max(endKey - firstKey, 0) + tile.columns - 1) / tile.columns;
        int span = (tiles + splits - 1) / splits * tile.columns;
        int from = firstKey + partial % splits * span;
        int to = Math.min(from + span, endKey);
        if (spec.isBatchInvariant & (splits > 1)) {
            int start = (firstKey & -INVARIANT_KEYS) + partial % splits * INVARIANT_KEYS;
            from = Math.max(start, firstKey);
            to = Math.min(start + INVARIANT_KEYS, endKey);
        }
        MergedSplits merged = new MergedSplits(slices);
        OutputSlices output = new OutputSlices(slices);
        Vec8 factors = new Vec8();
        for (int key = from; key < to; key += tile.columns) {
            Vec8 dots = new Vec8();
            addDots(context, tile, stage, dots, queries, head.k, key, thread);
            dots.store(scores, thread * tile.rows, gap(tile));
            context.localBarrier();
            softmax.absorb(context, scores, exchange, head, query, key, Visibility.PARTIAL);
            factors.load(exchange, 0, gap(tile));
            for (int slice = 0; slice < slices; slice++) {
                output.current.multiply(factors);
                addWeighted(tile, output.current, scores, head.v, key, column + slice * tile.columns);
                output.rotate();
            }
            int next = key + tile.columns;
            if (spec.isBatchInvariant & (Math.min(next & (INVARIANT_KEYS - 1), to - next) <= 0)) {
                merged.absorb(context, exchange, softmax, output, gap(tile));
            }
        }

        softmax.total(context, exchange);
        if (spec.isBatchInvariant) {
            merged.finish(softmax, output);
        }
        int width = spec.valueSize + TRAILER;
        for (int slice = 0; slice < slices; slice++) {
            int own = column + slice * tile.columns;
            output.current.store(scores, thread * tile.rows, gap(tile));
            output.rotate();
            int rowsToWrite = own < spec.valueSize ? tile.rows : 0;
            for (int row = 0; row < rowsToWrite; row++) {
                partials.set((partial * tile.rows + row) * width + own, scores[thread * tile.rows + row]);
            }
        }
        if (column < tile.rows) {
            int trailer = (partial * tile.rows + column) * width + spec.valueSize;
            partials.set(trailer, softmax.state.maximum);
            partials.set(trailer + 1, softmax.state.sum);
        }
        launch.sign(0, group | thread);
    }

    /** The grid has a work group for each row of a tile, each work item and each key head; a thread owns columns. */
    public static void mergeSplits(
            KernelContext context,
            Spec spec,
            TileSpec tile,
            IntArray parameters,
            FloatArray numbers,
            FloatArray partials,
            FloatArray out,
            FloatArray lse,
            FloatArray statistics) {
        int thread = context.localIdx;
        int group = context.groupIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        int tileRow = group % tile.rows;
        Work work = new Work(launch, group / tile.rows);
        int sharing = launch.get(LaunchBlock.GROUP);
        int query = (work.first + tileRow) / sharing;
        int head = queryHead(sharing, work, tileRow);
        Axis queries = Axis.ofQueries(launch, work.batch, head);
        GlobalResult result = new GlobalResult(out, launch, LaunchBlock.OUT, queries);
        int splits = launch.get(LaunchBlock.SPLITS);
        int step = partialFloats(tile, spec.valueSize);
        int first = group / tile.rows * splits * step + tileRow * (spec.valueSize + TRAILER);
        int columns = query < queries.length ? spec.valueSize : 0;
        for (int column = thread; column < columns; column += tile.threads) {
            RowSoftmax softmax = new RowSoftmax();
            float output = 0;
            for (int split = 0; split < splits; split++) {
                int at = first + split * step;
                float rise = softmax.merge(partials.get(at + spec.valueSize), partials.get(at + spec.valueSize + 1));
                output = RowSoftmax.merged(output, partials.get(at + column), rise);
            }
            result.set(query, column, output * softmax.finish(spec, numbers, head));
            if (column == 0) {
                softmax.write(spec, launch, lse, statistics, queries, query);
            }
        }
        launch.sign(1, group | thread);
    }

    /** Adds the dot products of this thread's key with all queries. Keys pass through local memory to be transposed. */
    private static void addDots(
            KernelContext context,
            TileSpec tile,
            float[] stage,
            Vec8 dots,
            float[] queries,
            GlobalMatrix keys,
            int firstKey,
            int thread) {
        int half = tile.columns / 2;
        int pitch = tile.columns + TileSpec.PADDING;
        Panel upper = new Panel(keys, half, DEPTH, thread, tile.threads);
        Panel lower = new Panel(keys, half, DEPTH, thread, tile.threads);
        upper.fetch(firstKey, 0);
        lower.fetch(firstKey + half, 0);
        for (int first = 0; first < keys.width; first += DEPTH) {
            context.localBarrier();
            upper.storeColumns(stage, 0, pitch);
            lower.storeColumns(stage, half, pitch);
            context.localBarrier();
            if (first + DEPTH < keys.width) {
                upper.fetch(firstKey, first + DEPTH);
                lower.fetch(firstKey + half, first + DEPTH);
            }
            int terms = keys.width % DEPTH == 0 ? DEPTH : Math.min(DEPTH, keys.width - first);
            int batch = keys.width % Vec8.LANES == 0 ? Vec8.LANES : 1;
            for (int term = 0; term < terms; term += batch) {
                int at = term * pitch + thread;
                for (int n = 0; n < batch; n++) {
                    addRow(tile, dots, queries, first + term + n, stage[at + n * pitch]);
                }
            }
        }
    }

    /** Adds this thread's column of the weighted values, which it reads straight from global memory. */
    private static void addWeighted(
            TileSpec tile, Vec8 output, float[] weights, GlobalMatrix values, int firstKey, int column) {
        Column upper = new Column(values);
        Column lower = new Column(values);
        upper.fetch(firstKey, column);
        lower.fetch(firstKey + Vec8.LANES, column);
        for (int key = 0; key < tile.columns; key += 2 * Vec8.LANES) {
            int next = firstKey + Math.min(key + 2 * Vec8.LANES, tile.columns - 2 * Vec8.LANES);
            addRows(tile, output, weights, key, upper.unpack());
            upper.fetch(next, column);
            addRows(tile, output, weights, key + Vec8.LANES, lower.unpack());
            lower.fetch(next + Vec8.LANES, column);
        }
    }

    private static void addRows(TileSpec tile, Vec8 sums, float[] table, int first, Vec8 factors) {
        addRow(tile, sums, table, first, factors.x0);
        addRow(tile, sums, table, first + 1, factors.x1);
        addRow(tile, sums, table, first + 2, factors.x2);
        addRow(tile, sums, table, first + 3, factors.x3);
        addRow(tile, sums, table, first + 4, factors.x4);
        addRow(tile, sums, table, first + 5, factors.x5);
        addRow(tile, sums, table, first + 6, factors.x6);
        addRow(tile, sums, table, first + 7, factors.x7);
    }

    /** Adds a multiple of one entry of a table that has a float for each row of the tile. */
    private static void addRow(TileSpec tile, Vec8 sums, float[] table, int index, float factor) {
        Vec8 entry = new Vec8();
        entry.load(table, index * tile.rows, gap(tile));
        sums.addScaled(entry, factor);
    }

    private static int queryHead(int sharing, Work work, int tileRow) {
        return work.head * sharing + (work.first + tileRow) % sharing;
    }

    private static int gap(TileSpec tile) {
        return tile.rows - Vec8.HALF;
    }

    private static int stageFloats(TileSpec tile) {
        return DEPTH * (tile.columns + TileSpec.PADDING);
    }
}
