package dev.attention4j;

import static dev.attention4j.internal.base.Checks.require;
import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.engine.Binding;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Set;

/**
 * A call on the caller's own device memory. A stream is a {@code CUstream} handle, or 0 for the default one. The methods
 * that take one only enqueue, so a CUDA graph can capture them; the others may wait for the device.
 *
 * <p>Any thread may call, one at a time. The calls share scratch memory, so order those on different streams yourself.
 * Outputs must not overlap inputs.
 */
public final class BoundAttention implements AutoCloseable {
    private final Set<Gradient> wanted;
    private final Route route;
    private final Binding binding;

    private Options options;
    private Problem current;
    private Map<Slot, Tensor> outputs;
    private boolean keepsMask;
    private boolean ranForward;
    private boolean closed;

    BoundAttention(Planner planner, Inputs inputs, Options given, Result result, Gradients gradients) {
        options = given.engine() == Engine.AUTO ? given.withEngine(Engine.TENSOR_CORE) : given;
        wanted = Set.copyOf(gradients.present());
        Call call = Call.of(inputs, options, wanted);
        current = call.problem();
        outputs = onDevice(call, result, gradients);
        route = planner.route(Capacity.of(current), options, Planner.Residence.CALLER);
        binding = route.target().backend().bind(route.problem(), route.device(), route.tiling());
        try {
            binding.point(current, outputs);
        } catch (RuntimeException e) {
            binding.close();
            throw e;
        }
    }

    /** Returns the plan for the tensors first bound. */
    public Plan plan() {
        return route;
    }

    /** Points forward at other tensors or lengths, no larger than those first bound. Only a worse alignment compiles. */
    public void rebind(Inputs inputs, Result result) {
        rebind(inputs, result, Gradients.none());
    }

    /** Points forward and backward at other tensors, with the gradients first bound. */
    public synchronized void rebind(Inputs inputs, Result result, Gradients gradients) {
        requireOpen();
        require(
                gradients.present().equals(wanted),
                () -> "the gradients " + wanted + " were bound, not " + gradients.present());
        Call call = Call.of(inputs, options, wanted);
        Capacity.require(call.problem(), route.problem());
        Capacity.requireSummaryFits(call.problem(), route.problem());
        keepsMask &= call.problem().extent().equals(current.extent());
        point(call.problem(), onDevice(call, result, gradients));
    }

    /** Sets the seed of dropout from the next forward on. */
    public synchronized void reseed(long seed) {
        requireOpen();
        options = options.withDropout(options.dropout(), seed);
        point(current.withSeed(seed), outputs);
    }

    /**
     * Summarises the mask tensor now. Later calls use this summary and no longer read the tensor, until a
     * {@link #rebind} changes the lengths. Without this, each forward summarises it afresh.
     */
    public synchronized void keepMask(long stream) {
        requireOpen();
        requireState(current.has(Slot.MASK), "no mask tensor is bound");
        binding.summarizeMask(stream);
        keepsMask = true;
    }

    public synchronized void forward(long stream) {
        requireOpen();
        if (current.has(Slot.MASK) && !keepsMask) {
            binding.summarizeMask(stream);
        }
        binding.forward(stream);
        ranForward = true;
    }

    /** Writes the bound gradients, from the inputs and results as the last forward left them. */
    public synchronized void backward(long stream) {
        requireOpen();
        requireState(!wanted.isEmpty(), "this call was bound for forward alone; bind gradients too");
        requireState(ranForward, "call forward before backward");
        binding.backward(wanted, stream);
    }

    /** Frees the scratch memory, which a captured graph also uses. A second call does nothing. */
    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            binding.close();
        }
    }

    private void point(Problem problem, Map<Slot, Tensor> targets) {
        ranForward = false;
        binding.point(problem, targets);
        current = problem;
        outputs = targets;
    }

    private void requireOpen() {
        requireState(!closed, "this bound call is closed");
    }

    private static Map<Slot, Tensor> onDevice(Call call, Result result, Gradients gradients) {
        require(
                !call.problem().isEmpty(),
                () -> "bound tensors cannot be empty, but are " + call.inputs()
                        + "; sequences may be, by their lengths");
        call.problem().inputs().forEach((slot, tensor) -> {
            boolean mayBeOnHost = slot == Slot.PAGE_TABLE || slot.axes() == Slot.Axes.HEADS;
            if (mayBeOnHost && tensor.location() == Tensor.Location.HOST) {
                Checks.requireOnHost(slot, tensor);
            } else {
                requireOnDevice(slot, tensor);
            }
        });
        Map<Slot, Tensor> targets = call.targets(result, gradients);
        targets.forEach(BoundAttention::requireOnDevice);
        return targets;
    }

    private static void requireOnDevice(Slot slot, Tensor tensor) {
        require(
                tensor.location() == Tensor.Location.DEVICE,
                () -> slot + " must be given, and on the device; describe it with Tensor.onDevice");
        require(
                tensor.origin() != 0 && tensor.origin() % tensor.type().bytes() == 0,
                () -> slot + " must lie at a non-zero multiple of "
                        + tensor.type().bytes() + " bytes, but lies at 0x" + Long.toHexString(tensor.origin()));
    }
}
