package dev.attention4j.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import ai.onnxruntime.OrtException;
import java.util.Collection;
import org.junit.jupiter.api.Test;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

class BenchmarksTest {
    static {
        // Nothing is measured here, so another JMH may run meanwhile.
        System.setProperty("jmh.ignoreLock", "true");
    }

    @Test
    void everyBenchmarkRunsAndPassesItsOwnCheck() throws RunnerException {
        Collection<RunResult> results = new Runner(new OptionsBuilder()
                        .mode(Mode.SingleShotTime)
                        .forks(0)
                        .warmupIterations(0)
                        .measurementIterations(1)
                        .param("length", "40")
                        .param("headSize", "16")
                        .param("keys", "20")
                        .shouldFailOnError(true)
                        .verbosity(VerboseMode.SILENT)
                        .build())
                .run();

        assertThat(results)
                .extracting(result -> result.getParams().getBenchmark().replace("dev.attention4j.bench.", ""))
                .containsOnly(
                        "BackwardBenchmark.backward",
                        "CallBenchmark.prepared",
                        "CallBenchmark.preparedAndAwaited",
                        "CallBenchmark.unprepared",
                        "DecodeBenchmark.decode",
                        "ForwardBenchmark.forward",
                        "OnnxRuntimeBenchmark.forward");
    }

    @Test
    void aResultThatWasNeverComputedFailsTheCheck() throws OrtException {
        var benchmark = new OnnxRuntimeBenchmark();
        benchmark.length = 40;
        benchmark.headSize = 16;
        benchmark.operator = OnnxOperator.ATTENTION;
        benchmark.open();

        assertThatIllegalStateException().isThrownBy(benchmark::check).withMessageContaining("result is wrong");
    }
}
