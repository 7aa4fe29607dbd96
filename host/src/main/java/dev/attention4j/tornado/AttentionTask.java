package dev.attention4j.tornado;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.graph.GraphParts;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.problem.Storage;
import dev.attention4j.internal.tornado.GraphPart;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.runtime.TornadoRuntimeProvider;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/**
 * Forward attention as part of a task graph. Earlier tasks may write q, k and v, and later ones read the output, with no
 * copy to the host; you declare the transfers of those arrays, as for any task. Not safe between threads.
 *
 * <p>On the CUDA back end, {@link Engine#AUTO} takes the tensor-core engine if it can run the problem, as a library task.
 * Otherwise the tasks are the tornado engine's Java kernels. Closing the execution plan frees all device memory.
 */
@SuppressWarnings("exports") // TornadoVM is optional, so a module that uses this requires tornado.api itself.
public final class AttentionTask {
    /** The tensors and choices of a task. */
    public static final class Builder {
        private final Map<Slot, GraphTensor> tensors = new EnumMap<>(Slot.class);
        private Options options = Options.defaults();
        private UnaryOperator<Inputs> extras = UnaryOperator.identity();
        private Optional<TornadoDevice> device = Optional.empty();

        private Builder() {}

        public Builder options(Options newOptions) {
            options = Objects.requireNonNull(newOptions, "options");
            return this;
        }

        /** Names an array for the log-sum-exp of each row. */
        public Builder lse(GraphTensor lse) {
            tensors.put(Slot.LSE, Objects.requireNonNull(lse, "lse"));
            return this;
        }

        /**
         * Adds a mask, a bias, lengths or any other input, from the host. They are read when the task is added, and sent
         * with each execution.
         */
        public Builder with(UnaryOperator<Inputs> more) {
            extras = Objects.requireNonNull(more, "more");
            return this;
        }

        /** Names the device that the plan will run on, if that is not TornadoVM's default. */
        public Builder device(TornadoDevice chosen) {
            device = Optional.of(chosen);
            return this;
        }

        /**
         * Adds the tasks to the end of a graph, and their grids to the scheduler that its plan must be given.
         *
         * @param id starts the id of each task
         * @throws IllegalArgumentException if the input is bad, or a {@link RefusalException} if no engine takes it here
         */
        public AttentionTask addTo(TaskGraph graph, GridScheduler scheduler, String id) {
            AttentionTask task = new AttentionTask(this);
            task.part.addTo(graph, scheduler, id);
            return task;
        }
    }

    private final Inputs inputs;
    private final Options options;
    private final Problem capacity;
    private final GraphPart part;

    private AttentionTask(Builder builder) {
        Map<Slot, GraphTensor> tensors = builder.tensors;
        inputs = Inputs.of(
                tensors.get(Slot.Q).onHost(),
                tensors.get(Slot.K).onHost(),
                tensors.get(Slot.V).onHost());
        options = builder.options;
        Call call = describe(builder.extras);
        Tensor lse = tensors.containsKey(Slot.LSE)
                ? tensors.get(Slot.LSE).onHost()
                : Tensor.allocate(DataType.FLOAT32, call.like(Slot.LSE).shape());
        Map<Slot, Tensor> outputs =
                call.targets(new Result(tensors.get(Slot.OUT).onHost(), lse));
        Map<Slot, TornadoNativeArray> arrays = new EnumMap<>(Slot.class);
        tensors.forEach((slot, tensor) -> arrays.put(slot, tensor.array));
        for (Slot output : outputs.keySet()) {
            Checks.require(
                    Collections.frequency(arrays.values(), arrays.get(output)) <= 1,
                    () -> output + " needs an array of its own");
        }
        Problem problem = call.problem().summarized();
        capacity = Capacity.of(problem);
        TornadoDevice device = builder.device.orElseGet(
                () -> TornadoRuntimeProvider.getTornadoRuntime().getDefaultDevice());
        part = GraphParts.of(problem, options, device, arrays, outputs);
    }

    /**
     * Gives TornadoVM the settings that the kernels depend on. Call this before the first use of a task graph or of
     * TornadoVM's runtime, which reads its settings once; or else pass the lines of tornado.properties as flags.
     */
    public static void configureTornadoVm() {
        GraphPart.configure();
    }

    /** Starts a task whose shapes and types are those of {@link Attention#forward}. */
    public static Builder of(GraphTensor q, GraphTensor k, GraphTensor v, GraphTensor out) {
        Builder builder = new Builder();
        builder.tensors.putAll(Map.of(Slot.Q, q, Slot.K, k, Slot.V, v, Slot.OUT, out));
        return builder;
    }

    public Engine engine() {
        return part.engine();
    }

    /** Replaces what {@link Builder#with} gave, by inputs of the same kinds that are no larger. Nothing compiles again. */
    public void update(UnaryOperator<Inputs> more) {
        Problem problem = describe(more).problem().summarized();
        Capacity.require(problem, capacity);
        Capacity.requireSummaryFits(problem, capacity);
        part.update(problem);
    }

    /**
     * Checks an execution. TornadoVM only logs a launch that fails, and returns as if it had run.
     *
     * @throws dev.attention4j.AttentionException unless attention has run since the last check
     */
    public void requireRan() {
        part.requireRan();
    }

    private Call describe(UnaryOperator<Inputs> more) {
        Inputs all = more.apply(inputs);
        Checks.require(
                List.of(all.q(), all.k(), all.v()).equals(List.of(inputs.q(), inputs.k(), inputs.v())),
                () -> "q, k and v are the task's arrays, and cannot be replaced");
        Call call = Call.of(all, options, Set.of());
        call.requireInputs(false);
        call.problem().inputs().forEach(Checks::requireOnHost);
        Problem problem = call.problem();
        Checks.require(!problem.isEmpty(), () -> "a task's tensors cannot be empty, but are " + all);
        Checks.require(
                problem.storage() != Storage.DENSE
                        || (all.k().elements() == problem.tensor(Slot.K).elements()
                                && all.v().elements() == problem.tensor(Slot.V).elements()),
                () -> "in a task graph k and v must have the batch of q, but are " + all);
        long queries =
                problem.sequences().stream().mapToLong(Sequence::queryLength).sum();
        Checks.require(
                !problem.storage().packedQueries() || queries == problem.queryCapacity(),
                () -> "in a task graph q_offsets must end at the " + problem.queryCapacity()
                        + " tokens of q, but ends at " + queries);
        return call;
    }
}
