package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** The parts of backward that need only each row's statistics. */
public final class RowBackward {
    public static final int THREADS = 64;

    private RowBackward() {}

    /**
     * Finds delta, which all gradients but dV need. If out and lse are totals, no forward has run, so it also derives the
     * other statistics from lse. The grid has a work group for each 64 queries and each head.
     */
    public static void deltas(
            KernelContext context,
            Spec spec,
            IntArray parameters,
            FloatArray out,
            FloatArray lse,
            FloatArray dout,
            FloatArray dlse,
            FloatArray statistics) {
        int thread = context.localIdx;
        int group = context.groupIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        Work work = new Work(launch, group);
        Axis queries = Axis.ofQueries(launch, work.batch, work.head);
        int query = work.first + thread;
        if (query < queries.length) {
            int outAt = new RowMap(launch, LaunchBlock.OUT, queries).at(query);
            int doutAt = new RowMap(launch, LaunchBlock.DOUT, queries).at(query);
            int at = new RowMap(launch, LaunchBlock.STATISTICS, queries).at(query);
            float delta = 0;
            for (int column = 0; column < spec.valueSize; column++) {
                delta += dout.get(doutAt + column) * out.get(outAt + column);
            }
            if (spec.hasDlse) {
                delta -= dlse.get(new RowMap(launch, LaunchBlock.DLSE, queries).at(query));
            }
            statistics.set(at + Statistics.DELTA, delta);
            if (spec.hasTotal) {
                float total = lse.get(new RowMap(launch, LaunchBlock.LSE, queries).at(query));
                float maximum = total == Float.NEGATIVE_INFINITY ? -Float.MAX_VALUE : total;
                statistics.set(at + Statistics.MAXIMUM, maximum);
                statistics.set(at + Statistics.SHARE, 1);
            }
        }
        launch.sign(0, group | thread);
    }

    /** Sums minus the sink's weight times delta over all rows. The grid has a work group for each head. */
    public static void sinkGradient(
            KernelContext context,
            IntArray parameters,
            FloatArray numbers,
            FloatArray statistics,
            FloatArray gradient) {
        float[] sums = context.allocateFloatLocalArray(THREADS);
        int thread = context.localIdx;
        int head = context.groupIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        // An infinite sink is its rows' maximum. Made finite it weighs 0 there, and so has no gradient.
        float sink = TornadoMath.min(numbers.get(Numbers.sink(head)), Float.MAX_VALUE);
        int sequences = launch.get(LaunchBlock.SEQUENCES);
        float sum = 0;
        for (int batch = 0; batch < sequences; batch++) {
            Axis queries = Axis.ofQueries(launch, batch, head);
            RowMap rows = new RowMap(launch, LaunchBlock.STATISTICS, queries);
            for (int query = thread; query < queries.length; query += THREADS) {
                int at = rows.at(query);
                float weight = TornadoMath.exp(sink - statistics.get(at + Statistics.MAXIMUM))
                        * statistics.get(at + Statistics.SHARE);
                sum -= weight * statistics.get(at + Statistics.DELTA);
            }
        }
        sums[thread] = sum;
        context.localBarrier();
        if (thread == 0) {
            for (int other = 1; other < THREADS; other++) {
                sum += sums[other];
            }
            gradient.set(head, sum);
        }
        launch.sign(0, head | thread);
    }
}
