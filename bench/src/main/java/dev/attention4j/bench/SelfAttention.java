package dev.attention4j.bench;

import static dev.attention4j.DataType.FLOAT32;

import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import org.openjdk.jmh.annotations.Param;

/** The float32 workloads on which the cpu engine and its peers are compared: one batch of eight heads. */
public abstract class SelfAttention extends Timed {
    static final int HEADS = 8;

    @Param("2048")
    public int length;

    @Param({"64", "128"})
    public int headSize;

    @Param({"false", "true"})
    public boolean causal;

    Inputs inputs() {
        long[] shape = {1, HEADS, length, headSize};
        return Inputs.of(
                Fixtures.random(1, FLOAT32, shape),
                Fixtures.random(2, FLOAT32, shape),
                Fixtures.random(3, FLOAT32, shape));
    }

    Options options() {
        return Options.defaults().withEngine(Engine.CPU).withCausal(causal);
    }
}
