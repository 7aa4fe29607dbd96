package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/** FlashAttention-2's forward pass, with both matrix products in 8 x 8 register blocks. */
public final class TiledForward {
    private TiledForward() {}

    /**
     * The grid has a work group for each slice of the values, each work item and each head. An item is a tile of
     * queries, whose outputs stay in registers while the group walks along the keys.
     */
    @SuppressWarnings("ShortCircuitBoolean") // One branch, not three nested ones.
    public static void forward(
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
            FloatArray out,
            FloatArray lse,
            FloatArray statistics) {
        float[] scores = context.allocateFloatLocalArray(tile.scoreFloats());
        float[] stage = context.allocateFloatLocalArray(tile.stageFloats());
        float[] exchange = context.allocateFloatLocalArray(tile.exchangeFloats());
        int thread = context.localIdx;
        int group = context.groupIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        int slices = tile.slices(spec.valueSize);
        int firstColumn = group % slices * tile.columns;
        Work work = new Work(launch, group / slices);
        Operands operands =
                new Operands(spec, launch, lengths, pages, summary, bias, numbers, integers, q, k, k16, k8, v, v16, v8);
        Head head = new Head(spec, operands, new BatchEntry(launch, lengths, work.batch), work.head);
        Products products = new Products(tile, thread, true);
        TileSoftmax softmax = new TileSoftmax(tile, tile.pitch(), thread);
        int query = work.first + softmax.row;

        Block output = new Block();
        int endKey = head.visibility.endKey(work.first + tile.rows);
        for (int key = head.visibility.firstKey(work.first, tile.columns);
                key < endKey;
                key = head.visibility.nextKey(work.first, key + tile.columns)) {
            int coverage = head.visibility.coverage(work.first, tile.rows, key, tile.columns);
            if (coverage != Visibility.HIDDEN) {
                Block dots = new Block();
                products.addDots(context, stage, dots, head.q, work.first, head.k, key);
                products.share(context, dots, scores);
                softmax.absorb(
                        context,
                        scores,
                        exchange,
                        head,
                        query,
                        key,
                        spec.isBatchInvariant ? Visibility.PARTIAL : coverage);
                products.scaleRows(output, exchange);
                products.addWeighted(context, stage, output, scores, head.v, key, firstColumn);
            }
        }

        softmax.total(context, exchange);
        softmax.announce(context, exchange, softmax.state.finish(spec, numbers, work.head));
        products.scaleRows(output, exchange);
        products.share(context, output, scores);
        products.write(
                scores,
                1,
                new GlobalResult(out, launch, LaunchBlock.OUT, head.queries),
                spec.valueSize,
                work.first,
                firstColumn);
        if (softmax.leads() & (firstColumn == 0) & (query < head.queries.length)) {
            softmax.state.write(spec, launch, lse, statistics, head.queries, query);
        }
        launch.sign(0, group | thread);
    }
}
