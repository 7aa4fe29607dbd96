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
        Axis queries = Axis.ofQueries(spec, launch, work.batch, work.head);
        if (work.first + thread < queries.length) {
            int row = queries.row(work.first + thread);
            float delta = 0;
            for (int column = 0; column < spec.valueSize; column++) {
                delta += dout.get(row * spec.valueSize + column) * out.get(row * spec.valueSize + column);
            }
            statistics.set(Statistics.at(row, Statistics.DELTA), spec.hasDlse ? delta - dlse.get(row) : delta);
            if (spec.hasTotal) {
                float total = lse.get(row);
                float maximum = total == Float.NEGATIVE_INFINITY ? -Float.MAX_VALUE : total;
                statistics.set(Statistics.at(row, Statistics.MAXIMUM), maximum);
                statistics.set(Statistics.at(row, Statistics.SHARE), 1);
            }
        }
        launch.sign(0, group | thread);
    }

    /** Sums minus the sink's weight times delta over all rows. The grid has a work group for each head. */
    public static void sinkGradient(
            KernelContext context,
            Spec spec,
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
            Axis queries = Axis.ofQueries(spec, launch, batch, head);
            for (int query = thread; query < queries.length; query += THREADS) {
                int row = queries.row(query);
                float weight = TornadoMath.exp(sink - statistics.get(Statistics.at(row, Statistics.MAXIMUM)))
                        * statistics.get(Statistics.at(row, Statistics.SHARE));
                sum -= weight * statistics.get(Statistics.at(row, Statistics.DELTA));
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
