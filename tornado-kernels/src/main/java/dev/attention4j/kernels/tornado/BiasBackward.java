package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/** The gradient of the bias, summed over the axes along which it is broadcast, with one owner for each element. */
public final class BiasBackward {
    /** One of the four axes of the scores, counted in tiles: a work group owns one, or all if the bias is broadcast. */
    private static final class Span {
        final boolean broadcast;
        final int count;
        final int first;
        /** What is left of the group's number for the axes before this one. */
        final int rest;
        /** The elements of the bias that the group owns along this axis. */
        final int cells;

        private final int size;

        Span(LaunchBlock launch, int axis, int size, int number) {
            this.size = size;
            int extent = launch.get(LaunchBlock.EXTENT + axis);
            int tiles = (extent + size - 1) / size;
            broadcast = launch.get(LaunchBlock.BIAS_STRIDES + axis) == 0;
            int owners = broadcast ? 1 : tiles;
            count = broadcast ? tiles : 1;
            first = number % owners * size;
            rest = number / owners;
            cells = broadcast ? 1 : Math.min(size, extent - first);
        }

        int start(int step) {
            return first + step % count * size;
        }

        /** Returns how many of a tile's indices add to one cell. */
        int terms() {
            return broadcast ? size : 1;
        }
    }

    private BiasBackward() {}

    /** The grid has a work group for each tile of the bias, which visits every tile of scores that it was added to. */
    public static void biasGradient(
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
            FloatArray gradient) {
        float[] scores = context.allocateFloatLocalArray(tile.scoreFloats());
        float[] stage = context.allocateFloatLocalArray(tile.stageFloats());
        float[] known = context.allocateFloatLocalArray(tile.statisticsFloats());
        int thread = context.localIdx;
        int group = context.groupIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        Span keys = new Span(launch, 3, tile.columns, group);
        Span queries = new Span(launch, 2, tile.rows, keys.rest);
        Span heads = new Span(launch, 1, 1, queries.rest);
        Span batches = new Span(launch, 0, 1, heads.rest);
        Operands operands =
                new Operands(spec, launch, lengths, pages, summary, bias, numbers, integers, q, k, k16, k8, v, v16, v8);
        Products products = new Products(tile, thread, false);
        Scores owned = new Scores(spec, operands, new BatchEntry(launch, lengths, batches.first), heads.first);
        int cells = queries.cells * keys.cells;
        for (int cell = thread; cell < cells; cell += tile.threads) {
            gradient.set(owned.biasAt(queries.first + cell / keys.cells, keys.first + cell % keys.cells), 0);
        }

        for (int plane = 0; plane < batches.count * heads.count; plane++) {
            BatchEntry entry = new BatchEntry(launch, lengths, batches.start(plane / heads.count));
            Head head = new Head(spec, operands, entry, heads.start(plane));
            GradientTile current = new GradientTile(spec, launch, products, head, dout, statistics, false);
            for (int step = 0; step < queries.count * keys.count; step++) {
                int firstQuery = queries.start(step / keys.count);
                if (current.coverage(firstQuery, keys.start(step)) != Visibility.HIDDEN) {
                    current.compute(
                            context, scores, scores, stage, known, firstQuery, keys.start(step), GradientTile.BIAS);
                    context.localBarrier();
                    for (int cell = thread; cell < cells; cell += tile.threads) {
                        int row = cell / keys.cells;
                        int column = cell % keys.cells;
                        int at = owned.biasAt(queries.first + row, keys.first + column);
                        float sum = sum(tile, scores, column * tile.pitch() + row, queries.terms(), keys.terms());
                        gradient.set(at, gradient.get(at) + sum);
                    }
                    // Without it, PoCL lets the first thread decide for all whether to enter that loop.
                    context.localBarrier();
                }
            }
        }
        launch.sign(0, group | thread);
    }

    private static float sum(TileSpec tile, float[] scores, int corner, int rows, int columns) {
        float sum = 0;
        for (int n = 0; n < rows * columns; n++) {
            sum += scores[corner + n / rows * tile.pitch() + n % rows];
        }
        return sum;
    }
}
