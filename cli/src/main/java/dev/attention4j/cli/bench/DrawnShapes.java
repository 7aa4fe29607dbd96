package dev.attention4j.cli.bench;

import dev.attention4j.DataType;
import dev.attention4j.Layout;
import dev.attention4j.Options;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** Workloads in bf16 whose sizes are drawn log-uniformly, to find the shapes at which a planner's model is wrong. */
final class DrawnShapes {
    private static final int COUNT = 60;
    private static final double MOST_FLOPS = 2e12;
    private static final double MOST_BYTES = 2e9;

    private final Options base;
    private final SplittableRandom random;

    DrawnShapes(Options base) {
        this.base = base;
        this.random = new SplittableRandom(base.seed());
    }

    /** Returns forward for each shape, and backward too unless it has one query. */
    Stream<MadeUpWorkload> workloads() {
        return Stream.generate(this::draw)
                .filter(workload -> workload.flops() <= MOST_FLOPS && workload.bytes() <= MOST_BYTES)
                .limit(COUNT)
                .flatMap(workload -> workload.shape().length() == 1
                        ? Stream.of(workload)
                        : Stream.of(workload, workload.withPass(TimedPass.BACKWARD)));
    }

    private MadeUpWorkload draw() {
        int kvHeads = between(1, 8);
        int keys = between(64, 16_384);
        var shape = new Shape(
                between(1, 64),
                kvHeads * between(1, 32),
                random.nextBoolean() ? keys : 1,
                8 * between(4, 32),
                kvHeads,
                keys);
        Options options =
                base.withCausal(random.nextBoolean()).withLayout(random.nextBoolean() ? Layout.BHSD : Layout.BSHD);
        return MadeUpWorkload.of(shape, DataType.BFLOAT16, options);
    }

    private int between(int least, int most) {
        return (int) Math.round(least * Math.pow((double) most / least, random.nextDouble()));
    }
}
