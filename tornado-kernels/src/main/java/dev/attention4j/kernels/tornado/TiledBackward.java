package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/**
 * The gradients of q, k and v. Each element has one owner, which sums in a fixed order, so the bits repeat. Each gradient
 * has a launch of its own, since a thread has no registers for a second block of results.
 */
public final class TiledBackward {
    private TiledBackward() {}

    /**
     * For dQ = dS K the grid has a work group for each slice of the head size, each tile of queries and each head. For
     * dK = dS' Q and dV = P' dO it has one for each slice, each tile of keys and each key head, which walks along the
     * queries of all heads that share it.
     */
    public static void backward(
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
        float[] weights = context.allocateFloatLocalArray(tile.scoreFloats());
        float[] stage = context.allocateFloatLocalArray(tile.stageFloats());
        float[] known = context.allocateFloatLocalArray(tile.statisticsFloats());
        int thread = context.localIdx;
        int group = context.groupIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        boolean ofValues = spec.ofValues;
        boolean byKeys = spec.byKeys;
        int content = ofValues ? GradientTile.WEIGHTS : GradientTile.PRODUCTS;
        int width = ofValues ? spec.valueSize : spec.headSize;
        int slices = tile.slices(width);
        int firstColumn = group % slices * tile.columns;
        Work work = new Work(launch, group / slices);
        Operands operands =
                new Operands(spec, launch, lengths, pages, summary, bias, numbers, integers, q, k, k16, k8, v, v16, v8);
        Products products = new Products(tile, thread, false);
        int heads = byKeys ? launch.get(LaunchBlock.GROUP) : 1;
        BatchEntry entry = new BatchEntry(launch, lengths, work.batch);

        Visibility band = new Visibility(spec, launch, summary, entry, work.head);
        int from = byKeys ? band.firstQuery(work.first, tile.columns) : band.firstKey(work.first, tile.columns);
        int to = byKeys ? band.endQuery(work.first + tile.rows) : band.endKey(work.first + tile.rows);
        int steps = (Math.max(to - from, 0) + tile.columns - 1) / tile.columns * heads;

        // One loop for both tiles and heads: two nested ones take more registers than AMD's RDNA cards have.
        Block sums = new Block();
        for (int step = 0; step < steps; step++) {
            int first = from + step / heads * tile.columns;
            Head head = new Head(spec, operands, entry, work.head * heads + step % heads);
            GradientTile current =
                    new GradientTile(spec, launch, products, head, Operands.onlyRead(spec, dout), statistics, byKeys);
            if (current.coverage(work.first, first) != Visibility.HIDDEN) {
                current.compute(context, weights, weights, stage, known, work.first, first, content);
                GlobalMatrix factor = !byKeys ? head.k : ofValues ? current.dout : head.q;
                products.addWeighted(context, stage, sums, weights, factor, first, firstColumn);
            }
            if (spec.hasRegions) {
                int next = byKeys ? band.nextQuery(work.first, first) : band.nextKey(work.first, first);
                step = Math.max(step, (Math.min(next, to) - from) / tile.columns * heads - 1);
            }
        }

        context.localBarrier();
        products.share(context, sums, weights);
        Axis owned = byKeys
                ? Axis.ofKeys(spec, launch, entry, pages, work.head)
                : Axis.ofQueries(launch, work.batch, work.head);
        float factor = ofValues ? DropoutPattern.boost(spec, numbers) : numbers.get(Numbers.SCALE);
        int layout = !byKeys ? LaunchBlock.DQ : ofValues ? LaunchBlock.DV : LaunchBlock.DK;
        products.write(
                weights, factor, new GlobalResult(gradient, launch, layout, owned), width, work.first, firstColumn);
        launch.sign(0, group | thread);
    }
}
