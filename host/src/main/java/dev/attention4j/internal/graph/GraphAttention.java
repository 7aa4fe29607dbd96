package dev.attention4j.internal.graph;

import dev.attention4j.AttentionException;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.Tiling;
import dev.attention4j.internal.plan.Backends;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.tornado.ArrayTensor;
import dev.attention4j.internal.tornado.GraphHelpers;
import dev.attention4j.internal.tornado.GraphKernels;
import dev.attention4j.internal.tornado.GraphPart;
import dev.attention4j.internal.tornado.GraphSite;
import dev.attention4j.internal.tornado.HostArrays;
import dev.attention4j.internal.tornado.TornadoCard;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/**
 * Attention in a caller's task graph: the tensor-core library task where the options and the back end allow, or else Java
 * kernels. A 16-bit tensor that the engine takes as floats passes through an array of ours.
 */
public final class GraphAttention {
    private final HostArrays own = HostArrays.collected();
    private final Map<Slot, ArrayTensor> callers;
    private final Map<Slot, ArrayTensor> staged = new EnumMap<>(Slot.class);
    private final GraphSite site;
    private final GraphHelpers helpers;
    private final GraphPart part;

    /**
     * Plans a problem, and adds its forward to the graph.
     *
     * @param problem has its mask summarised, and its tensors over the arrays' host memory
     * @param callers Q, K, V, OUT, and any of LSE, DOUT and the gradients; and the positions as KV_LENGTHS
     */
    public GraphAttention(
            Planner planner,
            Problem problem,
            Options options,
            TornadoCard card,
            Map<Slot, ArrayTensor> callers,
            GraphSite site) {
        this.callers = callers;
        this.site = site;
        helpers = new GraphHelpers(site);
        if (takesTensorCores(planner, problem, options, card)) {
            var operands = operands(slot -> slot == Slot.OUT && problem.type() == DataType.FLOAT32);
            part = new GraphLibraryCall(planner, problem, options, operands, site);
        } else {
            Tiling tiling = GraphKernels.plan(Backends.of(Engine.TORNADO), Capacity.of(problem), card);
            var operands = operands(slot -> slot != Slot.K && slot != Slot.V);
            part = new GraphKernels(problem, card, tiling, operands, site);
        }
        site.keep(staged.values().stream().map(ArrayTensor::array).toArray(TornadoNativeArray[]::new));
        around(Slot.Q, part::addForward, Slot.OUT);
    }

    public Engine engine() {
        return part.engine();
    }

    public void addBackward() {
        around(Slot.DOUT, part::addBackward, Slot.DQ, Slot.DK, Slot.DV);
    }

    /** Makes later executions run another problem within the first one's capacity, on the same arrays. */
    public void update(Problem problem) {
        part.update(problem);
    }

    /** Throws {@link AttentionException} unless every task has run since the last call. */
    public void requireRan() {
        site.requireRan();
        part.requireRan();
    }

    private static boolean takesTensorCores(Planner planner, Problem problem, Options options, TornadoCard card) {
        Engine engine = options.engine();
        if (engine == Engine.CPU || engine == Engine.REFERENCE) {
            throw new RefusalException(
                    engine, List.of("a task graph takes tornado or tensor-core; ask for one, or for auto"));
        }
        try {
            if (engine != Engine.TORNADO) {
                GraphLibraryCall.requireFit(planner, problem, options, card);
            }
            return engine != Engine.TORNADO;
        } catch (RefusalException refusal) {
            if (engine == Engine.TENSOR_CORE) {
                throw refusal;
            }
            return false;
        }
    }

    private Map<Slot, ArrayTensor> operands(Predicate<Slot> takesFloats) {
        callers.forEach((slot, tensor) -> {
            if (takesFloats.test(slot) && tensor.view().type().bytes() == Short.BYTES) {
                staged.put(slot, ArrayTensor.floats(tensor.view(), own));
            }
        });
        Map<Slot, ArrayTensor> operands = new EnumMap<>(callers);
        operands.putAll(staged);
        return operands;
    }

    private void around(Slot input, Runnable pass, Slot... outputs) {
        if (staged.containsKey(input)) {
            helpers.widen(input, callers.get(input), staged.get(input));
        }
        pass.run();
        Stream.of(outputs)
                .filter(staged::containsKey)
                .forEach(output -> helpers.narrow(output, callers.get(output), staged.get(output)));
    }
}
