package dev.attention4j.bench;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.PreparedAttention;
import dev.attention4j.internal.check.Sampler;
import java.util.Set;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** Dq, dk and dv on the cpu engine, after a forward that is not timed. */
public class BackwardBenchmark extends SelfAttention {
    private Inputs inputs;
    private PreparedAttention call;

    @Setup
    public void open() {
        inputs = inputs().withDout(Fixtures.random(4, DataType.FLOAT32, 1, HEADS, length, headSize));
        call = Attention.prepare(inputs, options(), Set.of(Gradient.Q, Gradient.K, Gradient.V));
        call.upload(inputs);
        call.forward();
    }

    @Benchmark
    public void backward() {
        call.backward();
    }

    @TearDown
    public void check() {
        try (PreparedAttention done = call) {
            Fixtures.requireRight(Sampler.check(inputs, options(), done.download(), done.downloadGradients()));
        }
    }
}
