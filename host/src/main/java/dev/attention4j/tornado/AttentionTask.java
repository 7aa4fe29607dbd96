package dev.attention4j.tornado;

import dev.attention4j.Attention;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.graph.GraphAttention;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.tornado.ArrayTensor;
import dev.attention4j.internal.tornado.GraphPart;
import dev.attention4j.internal.tornado.GraphSite;
import dev.attention4j.internal.tornado.Sdk;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.runtime.TornadoRuntimeProvider;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/**
 * Attention as part of a task graph. Earlier tasks may write q, k and v, and later ones read the output, with no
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
        private Optional<IntArray> positions = Optional.empty();
        private boolean hasExtras;
        private boolean hasReceipts = true;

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
            hasExtras = true;
            return this;
        }

        /**
         * Reads from the device, in each execution, how many keys come before each sequence's first query. A sequence has those
         * keys and one for each query, or as many as k holds. Unless {@link #with} is used too, nothing is then sent after the
         * first execution, and {@link AttentionTask#update} is refused.
         *
         * @param first starts with a number for each sequence
         */
        public Builder positions(IntArray first) {
            positions = Optional.of(first);
            return this;
        }

        /** Names the tensors of {@link AttentionTask#addBackward}, for which forward then keeps a few numbers for each query. */
        public Builder gradients(GraphTensor dout, GraphTensor dq, GraphTensor dk, GraphTensor dv) {
            tensors.putAll(Map.of(Slot.DOUT, dout, Slot.DQ, dq, Slot.DK, dk, Slot.DV, dv));
            return this;
        }

        /** Spares each execution the small copy to the host, and the wait, on which {@link AttentionTask#requireRan} depends. */
        public Builder withoutReceipts() {
            hasReceipts = false;
            return this;
        }

        /** Names the device that the plan will run on, if that is not TornadoVM's default. */
        public Builder device(TornadoDevice chosen) {
            device = Optional.of(chosen);
            return this;
        }

        /**
         * Adds the tasks of forward to the end of a graph, and their grids to the scheduler that its plan must be given.
         *
         * @param id starts the id of each task
         * @throws IllegalArgumentException if the input is bad, or a {@link RefusalException} if no engine takes it here
         */
        public AttentionTask addTo(TaskGraph graph, GridScheduler scheduler, String id) {
            boolean changes = hasExtras || positions.isEmpty();
            return new AttentionTask(this, changes, new GraphSite(graph, scheduler, id, changes, hasReceipts));
        }
    }

    private final GraphOperands operands;
    private final Problem capacity;
    private final boolean changes;
    private final GraphAttention attention;
    private boolean awaitsBackward;

    private AttentionTask(Builder builder, boolean changes, GraphSite site) {
        this.changes = changes;
        operands = new GraphOperands(new EnumMap<>(builder.tensors), builder.positions, builder.options);
        Call call = operands.describe(builder.extras);
        Problem problem = call.problem().summarized();
        capacity = Capacity.of(problem);
        awaitsBackward = !problem.gradients().isEmpty();
        Map<Slot, ArrayTensor> arrays = operands.arrays(call);
        TornadoDevice device = builder.device.orElseGet(
                () -> TornadoRuntimeProvider.getTornadoRuntime().getDefaultDevice());
        attention = new GraphAttention(Planner.INSTALLED, problem, builder.options, Sdk.describe(device), arrays, site);
    }

    /**
     * Gives TornadoVM the settings that the kernels depend on. Call this before the first use of a task graph or of
     * TornadoVM's runtime, which reads its settings once; or else pass the lines of tornado.properties as flags.
     */
    public static void configureTornadoVm() {
        GraphPart.configure();
    }

    /** Starts a task whose shapes and types are those of {@link Attention#forward}, but an f32 q may have a 16-bit out. */
    public static Builder of(GraphTensor q, GraphTensor k, GraphTensor v, GraphTensor out) {
        Builder builder = new Builder();
        builder.tensors.putAll(Map.of(Slot.Q, q, Slot.K, k, Slot.V, v, Slot.OUT, out));
        return builder;
    }

    public Engine engine() {
        return attention.engine();
    }

    /**
     * Adds the tasks of backward to the end of the graph that has forward, after those of yours that write dout.
     *
     * @throws IllegalStateException if there are no {@link Builder#gradients}, or it has been added before
     */
    public void addBackward() {
        Checks.requireState(awaitsBackward, "backward is added once, to a task whose builder was given gradients");
        awaitsBackward = false;
        attention.addBackward();
    }

    /** Replaces what {@link Builder#with} gave, by inputs of the same kinds that are no larger. Nothing compiles again. */
    public void update(UnaryOperator<Inputs> more) {
        Checks.requireState(changes, "a task with positions and no inputs from the host has nothing to update");
        Problem problem = operands.describe(more).problem().summarized();
        Capacity.require(problem, capacity);
        Capacity.requireSummaryFits(problem, capacity);
        attention.update(problem);
    }

    /**
     * Checks an execution. TornadoVM only logs a launch that fails, and returns as if it had run.
     *
     * @throws dev.attention4j.AttentionException unless attention has run since the last check
     */
    public void requireRan() {
        attention.requireRan();
    }
}
