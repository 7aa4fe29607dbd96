package dev.attention4j.bench;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.Result;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** What a call costs the host, on a problem so small that nothing else counts. Try {@code -p engine=TENSOR_CORE}. */
public class CallBenchmark extends Timed {
    @Param("CPU")
    public Engine engine;

    private PreparedForward step;
    private Result result;

    @Setup
    public void open() {
        step = PreparedForward.of(Options.defaults().withEngine(engine), DataType.BFLOAT16, 1, 4);
        result = Attention.forward(step.inputs(), step.options());
    }

    /** On a GPU this only enqueues. */
    @Benchmark
    public void prepared() {
        step.call().forward();
    }

    @Benchmark
    public void preparedAndAwaited() {
        step.call().forward();
        step.call().synchronize();
    }

    /** Validates, plans, copies in, runs and copies out. */
    @Benchmark
    public void unprepared() {
        Attention.forward(step.inputs(), step.options(), result);
    }

    @TearDown
    public void check() {
        step.checkAndClose();
    }
}
