package dev.attention4j.tornado;

import dev.attention4j.DataType;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Outputs;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.tornado.ArrayTensor;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** The tensors of an {@link AttentionTask}, and the rules that a task graph adds to those of any call. */
record GraphOperands(Map<Slot, GraphTensor> tensors, Optional<IntArray> positions, Options options) {
    /** Tells validation that the lengths lie on a device. Nothing reads this address. */
    private static final long SOME_ADDRESS = 1 << 20;

    /** Validates the call, with the inputs that come from the host. */
    Call describe(UnaryOperator<Inputs> more) {
        Inputs arrays = Inputs.of(onHost(Slot.Q), onHost(Slot.K), onHost(Slot.V));
        Inputs extended = more.apply(arrays);
        Checks.require(
                List.of(extended.q(), extended.k(), extended.v()).equals(List.of(arrays.q(), arrays.k(), arrays.v())),
                () -> "q, k and v are the task's arrays, and cannot be replaced");
        boolean hasBackward = tensors.containsKey(Slot.DOUT);
        Checks.require(
                !hasBackward || (extended.dlse().isEmpty() && extended.total().isEmpty()),
                () -> "backward in a task graph takes no dlse and no total; use Attention.backward");
        Inputs all = withLengths(hasBackward ? extended.withDout(onHost(Slot.DOUT)) : extended);
        Call call = Call.of(all, options, hasBackward ? Set.of(Gradient.Q, Gradient.K, Gradient.V) : Set.of());
        call.requireInputs(false);
        Problem problem = call.problem();
        problem.inputs()
                .forEach((slot, tensor) -> Checks.require(
                        !Tensors.isOnCard(tensor) || (slot == Slot.KV_LENGTHS && positions.isPresent()),
                        () -> "in a task graph " + slot + " comes from the host, but it lies on a card"));
        Checks.require(!problem.isEmpty(), () -> "a task's tensors cannot be empty, but are " + all);
        long queries =
                problem.sequences().stream().mapToLong(Sequence::queryLength).sum();
        Checks.require(
                !problem.storage().packedQueries() || queries == problem.queryCapacity(),
                () -> "in a task graph q_offsets must end at the " + problem.queryCapacity()
                        + " tokens of q, but ends at " + queries);
        return call;
    }

    /** Returns the engines' views of the tensors of a call, with the positions as KV_LENGTHS. */
    Map<Slot, ArrayTensor> arrays(Call call) {
        Problem problem = call.problem();
        Map<Slot, Tensor> outputs = new EnumMap<>(Slot.class);
        Map<Slot, ArrayTensor> arrays = new EnumMap<>(Slot.class);
        tensors.forEach((slot, tensor) -> {
            Tensor view = problem.has(slot) ? problem.tensor(slot) : output(call, slot);
            Checks.require(
                    tensor.holds(view),
                    () -> slot
                            + " would have to be copied, since its batch axes are shared or cannot be joined into one");
            Checks.require(
                    view.size(3) == 1 || view.stride(3) == 1,
                    () -> "the elements of a row of " + slot + " must be neighbours, but lie " + view.stride(3)
                            + " apart");
            arrays.put(slot, new ArrayTensor(tensor.array, view));
            if (!problem.has(slot)) {
                outputs.put(slot, view);
                Checks.require(
                        tensors.keySet().stream().noneMatch(other -> clash(slot, other)),
                        () -> slot + " needs an array of its own, since only dq, dk and dv can share one");
            }
        });
        Outputs.requireWritable(outputs);
        positions.ifPresent(first -> arrays.put(
                Slot.KV_LENGTHS,
                new ArrayTensor(first, Tensor.wrap(DataType.INT32, first.getSegment(), 1, 1, 1, problem.batch()))));
        return arrays;
    }

    /** TornadoVM never finishes scheduling a task that gets an array twice, and writes it. */
    private boolean clash(Slot output, Slot other) {
        return output != other
                && tensors.get(output).array.equals(tensors.get(other).array)
                && !EnumSet.of(Slot.DQ, Slot.DK, Slot.DV).containsAll(List.of(output, other));
    }

    private Tensor output(Call call, Slot slot) {
        Tensor tensor = onHost(slot);
        if (slot == Slot.OUT && call.problem().type() == DataType.FLOAT32 && tensor.type() != DataType.FLOAT32) {
            Checks.requireLike(
                    slot,
                    tensor,
                    Tensor.placeholder(tensor.type(), call.like(slot).shape()));
            Checks.require(Segments.hasDistinctElements(tensor), () -> "the strides of out make its elements overlap");
            return call.views().inward(slot, tensor);
        }
        return call.target(slot, tensor);
    }

    private Inputs withLengths(Inputs inputs) {
        if (positions.isEmpty()) {
            return inputs;
        }
        Checks.require(
                inputs.kvLengths().isEmpty()
                        && inputs.qOffsets().isEmpty()
                        && options.queryOffset().isEmpty(),
                () ->
                        "positions give the lengths and the offset, and cannot be combined with kv_lengths, q_offsets or a query offset");
        long batch = 1;
        for (int axis = 0; axis < inputs.q().rank() - 3; axis++) {
            batch *= inputs.q().size(axis);
        }
        long sequences = batch;
        Checks.require(
                positions.get().getSize() >= sequences,
                () -> "positions needs a number for each of " + sequences + " sequences, but has "
                        + positions.get().getSize());
        return inputs.withKvLengths(Tensor.onDevice(DataType.INT32, SOME_ADDRESS, sequences));
    }

    private Tensor onHost(Slot slot) {
        return tensors.get(slot).onHost();
    }
}
