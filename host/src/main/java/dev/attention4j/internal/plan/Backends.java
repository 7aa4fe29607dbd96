package dev.attention4j.internal.plan;

import dev.attention4j.Engine;
import dev.attention4j.internal.cpu.CpuBackend;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.reference.ReferenceBackend;
import dev.attention4j.internal.tensorcore.TensorCoreBackend;
import dev.attention4j.internal.tornado.TornadoBackend;
import java.util.List;

/** The engines, in the order in which {@link Engine#AUTO} tries them. Making one looks for no device. */
public final class Backends {
    public static final Backend REFERENCE = new ReferenceBackend();

    public static final List<Backend> ALL =
            List.of(new TensorCoreBackend(), new TornadoBackend(), new CpuBackend(), REFERENCE);

    private Backends() {}

    /** Returns the engine of a card that need not be there. */
    static Backend describing(CudaDevice card) {
        return TensorCoreBackend.describing(card);
    }

    public static Backend of(Engine engine) {
        return ALL.stream()
                .filter(backend -> backend.engine() == engine)
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(engine + " is not one engine"));
    }
}
