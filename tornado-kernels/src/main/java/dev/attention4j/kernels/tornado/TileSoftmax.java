package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.math.TornadoMath;

/**
 * Online softmax over a tile in local memory. Each thread serves one row, and shares its keys with the row's other
 * threads. They talk through an exchange: a factor for each row, and then a float for each thread.
 */
final class TileSoftmax {
    final RowSoftmax state = new RowSoftmax();
    final int row;
    private final int part;
    private final int parts;
    private final int rows;
    private final int keys;
    /** The keys in an inner loop that the compiler unrolls, so that their latencies overlap. */
    private final int batch;

    private final int pitch;

    TileSoftmax(TileSpec tile, int pitch, int thread) {
        this.pitch = pitch;
        rows = tile.rows;
        parts = tile.threads / rows;
        keys = tile.columns / parts;
        batch = Math.min(keys, Vec8.LANES);
        row = thread & (rows - 1);
        part = parts == 1 ? 0 : thread / rows;
    }

    /** Returns whether this thread speaks for its row. */
    boolean leads() {
        return part == 0;
    }

    /** Turns a tile of dot products into weights, and leaves in the exchange each row's factor for earlier weights. */
    void absorb(
            KernelContext context, float[] tile, float[] exchange, Head head, int query, int firstKey, int coverage) {
        // Each branch ends in a store: where two branches both end in a loop, TornadoVM takes the second one's values.
        if (coverage == Visibility.FULL) {
            offer(exchange, score(tile, head, query, firstKey, false));
        } else {
            offer(exchange, score(tile, head, query, firstKey, true));
        }
        if (parts > 1) {
            context.localBarrier();
        }
        float largest = state.maximum;
        for (int other = 1; other <= parts; other++) {
            largest = TornadoMath.max(largest, exchange[other * rows + row]);
        }
        float rescale = state.raise(largest);
        float sum = 0;
        for (int first = 0; first < keys; first += batch) {
            int key = first * parts + part;
            int at = key * pitch + row;
            for (int n = 0; n < batch; n++) {
                float weight = state.weight(tile[at + n * parts * pitch]);
                sum += weight;
                tile[at + n * parts * pitch] = head.valueFactor(weight, query, firstKey + key + n * parts);
            }
        }
        state.sum += sum;
        // Unless the sum is used here, NVIDIA's compiler keeps all weights in registers, and adds them after the next
        // product.
        announce(context, exchange, rescale + 0 * sum);
    }

    /** Gives each thread the sum of its whole row. */
    void total(KernelContext context, float[] exchange) {
        offer(exchange, state.sum);
        context.localBarrier();
        float sum = 0;
        for (int other = 1; other <= parts; other++) {
            sum += exchange[other * rows + row];
        }
        state.sum = sum;
    }

    /** Leaves a row's factor in the exchange, for all to read. */
    void announce(KernelContext context, float[] exchange, float factor) {
        if (leads()) {
            exchange[row] = factor;
        }
        context.localBarrier();
    }

    private void offer(float[] exchange, float value) {
        exchange[(part + 1) * rows + row] = value;
    }

    /** Turns this thread's products into scores, and returns the largest. */
    private float score(float[] tile, Head head, int query, int firstKey, boolean partial) {
        int table = partial ? head.visibility.table(query, firstKey) : 0;
        float largest = state.maximum;
        for (int first = 0; first < keys; first += batch) {
            int key = first * parts + part;
            int at = key * pitch + row;
            for (int n = 0; n < batch; n++) {
                float score =
                        head.score(tile[at + n * parts * pitch], query, firstKey + key + n * parts, table, partial);
                largest = TornadoMath.max(largest, score);
                tile[at + n * parts * pitch] = score;
            }
        }
        return largest;
    }
}
