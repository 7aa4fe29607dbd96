package dev.attention4j.cli.bench;

import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.cpu.Promotion;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The time of one call, by the caller's clock.
 *
 * @param samples in milliseconds a call, in the order in which they were taken
 * @param calls those that were timed, in all samples together
 */
record Timing(List<Double> samples, long calls) {
    private static final int FEWEST_SAMPLES = 3;
    private static final int MOST_SAMPLES = 200;
    private static final int SPELLS = 5;
    private static final int LONGEST_COMPILING = 10;
    private static final double RESTING_SHARE = 0.02;

    /** A sample this long hides the cost of starting the queue and of waiting for it. */
    private static final double SAMPLE_MS = 5;

    /**
     * Warms up for a third of the time, and then takes samples, in each of which it enqueues some calls and waits once.
     *
     * @param call starts the work, and need not wait for it
     */
    static Timing of(Runnable call, Runnable await, double seconds) {
        return of(call, await, seconds / 3, seconds * 2 / 3);
    }

    /** The same with the seconds of each part. */
    static Timing of(Runnable call, Runnable await, double untimed, double timed) {
        double budget = 1000 * timed;
        long batch = 1;
        for (double spent = 0; spent < 1000 * untimed; ) {
            double time = sample(call, await, batch);
            spent += time;
            batch = Math.clamp((long) Math.ceil(batch * Math.min(SAMPLE_MS, budget / 4) / time), 1, 8 * batch);
        }
        List<Double> samples = new ArrayList<>();
        for (double spent = 0; samples.size() < (spent < budget ? MOST_SAMPLES : FEWEST_SAMPLES); ) {
            double time = sample(call, await, batch);
            spent += time;
            samples.add(time / batch);
        }
        return new Timing(List.copyOf(samples), batch * samples.size());
    }

    /**
     * Repeats a call that runs in the JVM until the JIT compiler rests, and returns false if that takes many times the
     * seconds. A compilation shows only when it ends, so the busier the compiler was, the longer it must rest.
     */
    static boolean awaitCompiler(Runnable call, double seconds) {
        Promotion.hasten(System.nanoTime() + (long) (1e9 * seconds * LONGEST_COMPILING));
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        if (compiler == null || !compiler.isCompilationTimeMonitoringSupported()) {
            return true;
        }
        double rest = 1000 * seconds / 3;
        for (double spent = 0; spent < 1000 * seconds * LONGEST_COMPILING; ) {
            long before = compiler.getTotalCompilationTime();
            double round = 0;
            while (round < rest) {
                round += once(call);
            }
            double compiling = (double) (compiler.getTotalCompilationTime() - before);
            if (compiling <= round * RESTING_SHARE) {
                return true;
            }
            spent += round;
            rest = Math.max(rest, compiling);
        }
        return false;
    }

    /** Returns the milliseconds that a step takes. */
    static double once(Runnable step) {
        long start = System.nanoTime();
        step.run();
        return Math.max(1, System.nanoTime() - start) / 1e6;
    }

    /** Returns the value that a share of some sorted values lies below. */
    static double quantile(double[] sorted, double share) {
        double place = share * (sorted.length - 1);
        double below = sorted[(int) place];
        return below + (place - Math.floor(place)) * (sorted[(int) Math.ceil(place)] - below);
    }

    double median() {
        return quantile(sorted(), 0.5);
    }

    /** Returns the times and rates. The spread is the range of the middle half of the samples, over the median. */
    Row row(Workload workload) {
        double[] sorted = sorted();
        double median = median();
        double spread = (quantile(sorted, 0.75) - quantile(sorted, 0.25)) / median;
        return Row.EMPTY
                .with(Field.MEDIAN_MS, median)
                .with(Field.MIN_MS, sorted[0])
                .with(Field.MAX_MS, sorted[sorted.length - 1])
                .with(Field.SPREAD, spread)
                .with(Field.NOISE, Math.max(spread, drift() / median))
                .with(Field.CALLS, calls)
                .with(Field.TFLOPS, workload.flops() / median / 1e9)
                .with(Field.TBPS, workload.bytes() / median / 1e9);
    }

    /** Returns the range of the medians of a few spells, one after the other. A machine's speed wanders. */
    private double drift() {
        int spells = Math.min(SPELLS, samples.size());
        DoubleSummaryStatistics medians = IntStream.range(0, spells)
                .mapToObj(n -> samples.subList(n * samples.size() / spells, (n + 1) * samples.size() / spells))
                .mapToDouble(spell -> new Timing(spell, 0).median())
                .summaryStatistics();
        return medians.getMax() - medians.getMin();
    }

    private double[] sorted() {
        return samples.stream().mapToDouble(Double::doubleValue).sorted().toArray();
    }

    private static double sample(Runnable call, Runnable await, long batch) {
        return once(() -> {
            for (long n = 0; n < batch; n++) {
                call.run();
            }
            await.run();
        });
    }
}
