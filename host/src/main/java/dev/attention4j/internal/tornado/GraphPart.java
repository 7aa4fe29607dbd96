package dev.attention4j.internal.tornado;

import dev.attention4j.AttentionException;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.Tensor;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Map;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** Attention as tasks in a caller's own task graph, on one engine. */
public sealed interface GraphPart permits GraphKernels, GraphLibraryCall {
    /** Sets TornadoVM's settings that the application has not set, if it has not been loaded yet. */
    static void configure() {
        TornadoSettings.apply();
    }

    /**
     * Plans forward on a device: as the tensor-core library task where the options and the back end allow, or else as
     * Java kernels.
     *
     * @param problem has its mask summarised, and its q, k and v over the arrays' host memory
     * @param arrays those of Q, K, V, OUT and perhaps LSE
     * @param outputs the engines' views of OUT and LSE, row-major in the layout of q
     */
    static GraphPart of(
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
        return new GraphKernels(problem, card, arrays, outputs);
    }

    Engine engine();

    void addTo(TaskGraph graph, GridScheduler scheduler, String id);

    /** Makes later executions run another problem within the first one's capacity, on the same arrays. */
    void update(Problem problem);

    /** Throws {@link AttentionException} unless every task has run since the last call. */
    void requireRan();
}
