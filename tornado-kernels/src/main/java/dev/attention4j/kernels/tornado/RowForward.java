package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/**
 * Forward with one query row to an iteration. It needs neither local memory nor barriers, so it suits any device, and
 * it is the plainest statement of the algorithm.
 */
public final class RowForward {
    private RowForward() {}

    /** A work item is one query, and {@code tile.columns} keys are scored at a time. */
    public static void forwardByRows(
            RowCount rows,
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
        LaunchBlock launch = new LaunchBlock(parameters);
        for (@Parallel int number = 0; number < rows.count; number++) {
            launch.sign(0, number);
            if (number < launch.get(LaunchBlock.ITEMS) * launch.get(LaunchBlock.HEADS)) {
                Operands operands = new Operands(
                        spec, launch, lengths, pages, summary, bias, numbers, integers, q, k, k16, k8, v, v16, v8);
                attend(spec, tile, operands, new Work(launch, number), out, lse, statistics);
            }
        }
    }

    private static void attend(
            Spec spec,
            TileSpec tile,
            Operands operands,
            Work work,
            FloatArray out,
            FloatArray lse,
            FloatArray statistics) {
        Head head = new Head(spec, operands, new BatchEntry(operands.launch, operands.lengths, work.batch), work.head);
        int query = work.first;
        RowSoftmax softmax = new RowSoftmax();
        float[] scores = new float[tile.columns];
        float[] output = new float[spec.valueSize];
        for (int column = 0; column < spec.valueSize; column++) {
            output[column] = 0; // A device does not clear private arrays.
        }
        int endKey = head.visibility.endKey(query + 1);
        for (int firstKey = head.visibility.firstKey(query, tile.columns);
                firstKey < endKey;
                firstKey = head.visibility.nextKey(query, firstKey + tile.columns)) {
            int hidden = head.visibility.coverage(query, 1, firstKey, tile.columns) == Visibility.HIDDEN ? 1 : 0;
            int keys = Math.min(tile.columns, endKey - firstKey) * (1 - hidden);
            int table = head.visibility.table(query, firstKey);
            float largest = softmax.maximum;
            for (int n = 0; n < keys; n++) {
                scores[n] = head.score(dot(head, query, firstKey + n), query, firstKey + n, table, true);
                largest = TornadoMath.max(largest, scores[n]);
            }
            float rescale = softmax.raise(largest);
            for (int n = 0; n < keys; n++) {
                float weight = softmax.weight(scores[n]);
                softmax.sum += weight;
                scores[n] = head.valueFactor(weight, query, firstKey + n);
            }
            for (int column = 0; column < spec.valueSize; column++) {
                float sum = output[column] * rescale;
                for (int n = 0; n < keys; n++) {
                    sum += scores[n] * head.v.get(firstKey + n, column);
                }
                output[column] = sum;
            }
        }
        if (query < head.queries.length) {
            GlobalResult result = new GlobalResult(out, operands.launch, LaunchBlock.OUT, head.queries);
            float factor = softmax.finish(spec, operands.numbers, work.head);
            softmax.write(spec, operands.launch, lse, statistics, head.queries, query);
            for (int column = 0; column < spec.valueSize; column++) {
                result.set(query, column, output[column] * factor);
            }
        }
    }

    private static float dot(Head head, int query, int key) {
        float sum = 0;
        for (int term = 0; term < head.q.width; term++) {
            sum += head.q.get(query, term) * head.k.get(key, term);
        }
        return sum;
    }
}
