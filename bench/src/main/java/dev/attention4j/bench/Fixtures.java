package dev.attention4j.bench;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Finding;
import java.util.List;
import java.util.SplittableRandom;

/** The inputs of benchmarks, and the check of their results. */
final class Fixtures {
    private Fixtures() {}

    /** Returns values from the standard normal distribution, off the heap. */
    static Tensor random(long seed, DataType type, long... shape) {
        var random = new SplittableRandom(seed);
        float[] values =
                new float[Math.toIntExact(Tensor.placeholder(type, shape).elements())];
        for (int n = 0; n < values.length; n++) {
            values[n] = (float) random.nextGaussian();
        }
        return Tensor.of(values, shape).copyAs(type);
    }

    static void requireRight(List<Finding> findings) {
        List<Finding> wrong =
                findings.stream().filter(finding -> !finding.isRight()).toList();
        if (!wrong.isEmpty()) {
            throw new IllegalStateException("the benchmark's result is wrong: " + wrong);
        }
    }
}
