package dev.attention4j.bench;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import dev.attention4j.DataType;
import dev.attention4j.Inputs;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Sampler;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Slot;
import java.nio.ByteOrder;
import java.util.Map;
import java.util.Set;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** Forward on ONNX Runtime's Java binding, on all cores, with tensors in its own layout that are never copied. */
public class OnnxRuntimeBenchmark extends SelfAttention {
    @Param
    public OnnxOperator operator;

    private Inputs inputs;
    private Tensor out;
    private OrtSession session;
    private Map<String, OnnxTensor> feeds;
    private Map<String, OnnxTensor> targets;

    @Setup
    public void open() throws OrtException {
        if (!"1".equals(System.getenv("ORT_DISABLE_TELEMETRY"))) {
            throw new IllegalStateException(
                    "ONNX Runtime reports its use to Microsoft once it is loaded; set ORT_DISABLE_TELEMETRY=1 first");
        }
        inputs = inputs();
        try (var settings = new OrtSession.SessionOptions()) {
            settings.setIntraOpNumThreads(Runtime.getRuntime().availableProcessors());
            session = OrtEnvironment.getEnvironment().createSession(operator.model(HEADS, causal), settings);
        }
        Tensor q = swap(inputs.q()).copyAs(DataType.FLOAT32);
        out = Tensor.allocate(DataType.FLOAT32, q.shape());
        long[] shape = operator == OnnxOperator.ATTENTION ? q.shape() : new long[] {1, length, (long) HEADS * headSize};
        feeds = Map.of("q", share(q.reshape(shape)), "k", share(inputs.k()), "v", share(inputs.v()));
        targets = Map.of(OnnxOperator.OUTPUT, share(out.reshape(shape)));
    }

    @Benchmark
    public void forward() throws OrtException {
        session.run(feeds, targets).close();
    }

    @TearDown
    public void check() throws OrtException {
        feeds.values().forEach(OnnxTensor::close);
        targets.values().forEach(OnnxTensor::close);
        session.close();
        Fixtures.requireRight(
                Sampler.check(Call.of(inputs, options(), Set.of()).problem(), Map.of(Slot.OUT, swap(out))));
    }

    /** Turns {@code [B,H,L,D]} into the operator's order of axes, or back. */
    private Tensor swap(Tensor tensor) {
        return operator == OnnxOperator.ATTENTION ? tensor : tensor.transpose(1, 2);
    }

    private static OnnxTensor share(Tensor tensor) throws OrtException {
        var floats =
                tensor.memory().asByteBuffer().order(ByteOrder.nativeOrder()).asFloatBuffer();
        return OnnxTensor.createTensor(OrtEnvironment.getEnvironment(), floats, tensor.shape());
    }
}
