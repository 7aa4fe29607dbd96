package dev.attention4j.internal.graph;

import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.Tensor;
import dev.attention4j.internal.plan.Backends;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.tornado.GraphKernels;
import dev.attention4j.internal.tornado.GraphPart;
import dev.attention4j.internal.tornado.Sdk;
import dev.attention4j.internal.tornado.TornadoCard;
import java.util.List;
import java.util.Map;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** The choice between the two kinds of {@link GraphPart}. */
public final class GraphParts {
    private GraphParts() {}

    /**
     * Plans forward on a device: as the tensor-core library task where the options and the back end allow, or else as
     * Java kernels.
     *
     * @param problem has its mask summarised, and its q, k and v over the arrays' host memory
     * @param arrays those of Q, K, V, OUT and perhaps LSE
     * @param outputs the engines' views of OUT and LSE, row-major in the layout of q
     */
    public static GraphPart of(
            Problem problem,
            Options options,
            TornadoDevice device,
            Map<Slot, TornadoNativeArray> arrays,
            Map<Slot, Tensor> outputs) {
        TornadoCard card = Sdk.describe(device, 0);
        Engine engine = options.engine();
        if (engine == Engine.CPU || engine == Engine.REFERENCE) {
            throw new RefusalException(
                    engine, List.of("a task graph takes tornado or tensor-core; ask for one, or for auto"));
        }
        if (engine != Engine.TORNADO) {
            try {
                return new GraphLibraryCall(problem, options, card, arrays, outputs);
            } catch (RefusalException refusal) {
                if (engine == Engine.TENSOR_CORE) {
                    throw refusal;
                }
            }
        }
        return new GraphKernels(Backends.of(Engine.TORNADO), problem, card, arrays, outputs);
    }
}
