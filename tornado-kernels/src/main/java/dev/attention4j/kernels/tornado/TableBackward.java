package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/**
 * The gradient of a score program's tables. Any pair may add to any element, and there are no atomics, so each work group
 * sums into a copy of its own in a fixed order, and a second kernel adds the copies.
 */
public final class TableBackward {
    public static final int SUM_THREADS = 64;

    private TableBackward() {}

    /** Returns the local memory of {@link #tableGradient}, in floats. */
    public static int localFloats(TileSpec tile) {
        return tile.localFloats() + tile.scoreFloats() + tile.threads;
    }

    /** The grid has a work group for each copy. They take turns at the tiles of queries of all heads. */
    public static void tableGradient(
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
            FloatArray dout,
            FloatArray statistics,
            FloatArray copies) {
        float[] dots = context.allocateFloatLocalArray(tile.scoreFloats());
        float[] gradients = context.allocateFloatLocalArray(tile.scoreFloats());
        float[] stage = context.allocateFloatLocalArray(tile.stageFloats());
        float[] known = context.allocateFloatLocalArray(tile.statisticsFloats());
        int[] places = context.allocateIntLocalArray(tile.threads);
        int thread = context.localIdx;
        int group = context.groupIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        Operands operands =
                new Operands(spec, launch, lengths, pages, summary, bias, numbers, integers, q, k, k16, k8, v, v16, v8);
        Products products = new Products(tile, thread, false);
        int trained = launch.get(LaunchBlock.TRAINED);
        for (int element = thread; element < trained; element += tile.threads) {
            copies.set(group * trained + element, 0);
        }
        context.globalBarrier();

        int units = launch.get(LaunchBlock.ITEMS) * launch.get(LaunchBlock.HEADS);
        int groups = launch.get(LaunchBlock.SPLITS);
        int cells = tile.rows * tile.columns;
        for (int unit = group; unit < units; unit += groups) {
            Work work = new Work(launch, unit);
            Head head = new Head(spec, operands, new BatchEntry(launch, lengths, work.batch), work.head);
            GradientTile current = new GradientTile(spec, launch, products, head, dout, statistics, false);
            int endKey = head.visibility.endKey(work.first + tile.rows);
            for (int firstKey = head.visibility.firstKey(work.first, tile.columns);
                    firstKey < endKey;
                    firstKey = head.visibility.nextKey(work.first, firstKey + tile.columns)) {
                if (current.coverage(work.first, firstKey) != Visibility.HIDDEN) {
                    current.compute(context, dots, gradients, stage, known, work.first, firstKey, GradientTile.SCORES);
                    context.localBarrier();
                    for (int first = 0; first < head.scores.terms() * cells; first += tile.threads) {
                        int term = first / cells;
                        int row = thread & (tile.rows - 1);
                        int column = (first + thread) / tile.rows & (tile.columns - 1);
                        int query = head.queries.clamp(work.first + row);
                        int key = head.keys.clamp(firstKey + column);
                        float product = dots[column * tile.pitch() + row];
                        float gradient = gradients[column * tile.pitch() + row];
                        float partial = head.scores.partial(term, product, query, key);
                        // At a hidden pair the derivative may be NaN.
                        stage[thread] = gradient * (gradient == 0 ? 0 : partial);
                        places[thread] =
                                group * trained + Math.min(head.scores.index(term, product, query, key), trained - 1);
                        scatter(context, tile, places, stage, copies, thread);
                    }
                    context.localBarrier();
                }
            }
        }
        launch.sign(0, group | thread);
    }

    /** The grid has a thread for each element. */
    public static void sumCopies(KernelContext context, IntArray parameters, FloatArray copies, FloatArray gradient) {
        int element = context.globalIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        int trained = launch.get(LaunchBlock.TRAINED);
        int count = launch.get(LaunchBlock.SPLITS);
        if (element < trained) {
            float sum = 0;
            for (int copy = 0; copy < count; copy++) {
                sum += copies.get(copy * trained + element);
            }
            gradient.set(element, sum);
        }
        launch.sign(1, element);
    }

    /** Adds each thread's share at its place. Of the threads that have the same place, the last adds for all. */
    private static void scatter(
            KernelContext context, TileSpec tile, int[] places, float[] shares, FloatArray copies, int thread) {
        context.localBarrier();
        int place = places[thread];
        float sum = 0;
        int last = 0;
        for (int other = 0; other < tile.threads; other++) {
            float share = shares[other];
            int same = places[other] == place ? 1 : 0;
            sum += same == 1 ? share : 0;
            last = Math.max(last, same * other);
        }
        if (last == thread) {
            copies.set(place, copies.get(place) + sum);
        }
        context.globalBarrier();
    }
}
