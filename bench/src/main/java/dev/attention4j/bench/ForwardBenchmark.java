package dev.attention4j.bench;

import dev.attention4j.Attention;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.internal.check.Sampler;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** Forward on the cpu engine, as a plain call into the caller's tensors, with its validation and planning. */
public class ForwardBenchmark extends SelfAttention {
    private Inputs inputs;
    private Options options;
    private Result result;

    @Setup
    public void open() {
        inputs = inputs();
        options = options();
        result = Attention.forward(inputs, options);
    }

    @Benchmark
    public void forward() {
        Attention.forward(inputs, options, result);
    }

    @TearDown
    public void check() {
        Fixtures.requireRight(Sampler.check(inputs, options, result, Gradients.none()));
    }
}
