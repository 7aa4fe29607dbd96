package dev.attention4j.bench;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** One token of 32 heads against a long cache of 8, on the cpu engine. */
public class DecodeBenchmark extends Timed {
    @Param({"BFLOAT16", "FLOAT16", "FLOAT32"})
    public DataType type;

    @Param("32768")
    public int keys;

    private PreparedForward step;

    @Setup
    public void open() {
        step = PreparedForward.of(Options.defaults().withEngine(Engine.CPU), type, 8, keys);
    }

    @Benchmark
    public void decode() {
        step.call().forward();
    }

    @TearDown
    public void check() {
        step.checkAndClose();
    }
}
