package dev.attention4j.internal.plan;

import dev.attention4j.Engine;
import dev.attention4j.Tensor;
import dev.attention4j.internal.cpu.CpuBackend;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.problem.Margins;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.reference.Naive;
import dev.attention4j.internal.reference.Precision;
import dev.attention4j.internal.reference.ReferenceBackend;
import dev.attention4j.internal.tensorcore.TensorCoreBackend;
import dev.attention4j.internal.tornado.TornadoBackend;
import java.util.List;
import java.util.Map;

/** The engines, in the order in which {@link Engine#AUTO} tries them. Making one looks for no device. */
public final class Backends {
    public static final Backend REFERENCE = new ReferenceBackend();

    public static final List<Backend> ALL =
            List.of(new TensorCoreBackend(), new TornadoBackend(Backends::runReference), new CpuBackend(), REFERENCE);

    private Backends() {}

    /** Returns the engine of a card that need not be there. */
    static Backend describing(CudaDevice card) {
        return TensorCoreBackend.describing(card);
    }

    /** Computes some outputs of a problem in float64, into tensors of f32. */
    public static void runReference(Problem problem, Map<Slot, Tensor> outputs) {
        Naive.run(problem, Precision.EXACT, outputs, Map.of());
        outputs.forEach((slot, tensor) -> Margins.fill(problem, slot, tensor));
    }

    public static Backend of(Engine engine) {
        return ALL.stream()
                .filter(backend -> backend.engine() == engine)
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(engine + " is not one engine"));
    }
}
