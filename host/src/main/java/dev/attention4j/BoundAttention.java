package dev.attention4j;

import static dev.attention4j.internal.base.Checks.require;
import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Reclaimer;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.plan.Bound;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Outputs;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Scorings;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.problem.StandIns;
import java.lang.ref.Cleaner;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A call on the caller's own device memory. A stream is a {@code CUstream} handle, or 0 for the default one. The methods
 * that take one only enqueue, so a CUDA graph can capture them; the others may wait for the device.
 *
 * <p>Any thread may call, one at a time. The calls share scratch memory, so order those on different streams yourself.
 * Outputs must not overlap inputs. Keep this reachable for as long as a graph that captured it may run.
 */
public final class BoundAttention implements AutoCloseable {
    private static final Set<Pass> MASK = Set.of(Pass.MASK);
    private static final Set<Pass> FORWARD = Set.of(Pass.LENGTHS, Pass.MASK, Pass.FORWARD);
    private static final Set<Pass> FORWARD_WITH_KEPT_MASK = Set.of(Pass.LENGTHS, Pass.FORWARD);
    private static final Set<Pass> BACKWARD = Set.of(Pass.BACKWARD);

    private final Planner planner;
    private final Set<Gradient> wanted;
    private final Route route;
    private final Bound bound;
    private final Cleaner.Cleanable closing;

    private Options options;
    private Problem current;
    private Map<Slot, Tensor> outputs;
    private boolean keepsMask;
    private boolean ranForward;
    private boolean closed;

    BoundAttention(Planner planner, Inputs inputs, Options given, Result result, Gradients gradients) {
        options = given.engine() == Engine.AUTO ? given.withEngine(Engine.TENSOR_CORE) : given;
        wanted = Set.copyOf(gradients.present());
        Call call = Call.of(inputs, options, wanted, StandIns.BOUND);
        current = call.problem();
        options = Scorings.asPrepared(options, current);
        outputs = onDevice(call, result, gradients);
        this.planner = planner;
        route = planner.route(Capacity.of(current), options, Planner.Residence.CALLER, cardOf(current, outputs));
        bound = new Bound(route);
        closing = Reclaimer.whenDropped(this, bound::close);
        try {
            bound.point(current, outputs);
        } catch (RuntimeException e) {
            closing.clean();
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
        Call call = Call.of(inputs, options, wanted, StandIns.BOUND);
        Capacity.require(call.problem(), route.problem());
        Capacity.requireSummaryFits(call.problem(), route.problem());
        keepsMask &= call.problem().extent().equals(current.extent());
        Map<Slot, Tensor> targets = onDevice(call, result, gradients);
        Device card = cardOf(call.problem(), targets).orElseThrow().device();
        require(
                card.equals(route.device()),
                () -> "the tensors lie on " + card.id() + ", but were bound on "
                        + route.device().id());
        point(call.problem(), targets);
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
        bound.enqueue(MASK, stream);
        keepsMask = true;
    }

    public synchronized void forward(long stream) {
        requireOpen();
        bound.enqueue(keepsMask ? FORWARD_WITH_KEPT_MASK : FORWARD, stream);
        ranForward = true;
    }

    /** Writes the bound gradients, from the inputs and results as the last forward left them. */
    public synchronized void backward(long stream) {
        requireOpen();
        requireState(!wanted.isEmpty(), "this call was bound for forward alone; bind gradients too");
        requireState(ranForward, "call forward before backward");
        bound.enqueue(BACKWARD, stream);
    }

    /** Frees the scratch memory, which a captured graph also uses. A second call does nothing. */
    @Override
    public synchronized void close() {
        closed = true;
        closing.clean();
    }

    private void point(Problem problem, Map<Slot, Tensor> targets) {
        ranForward = false;
        bound.point(problem, targets);
        current = problem;
        outputs = targets;
    }

    private Optional<Place> cardOf(Problem problem, Map<Slot, Tensor> targets) {
        return planner.hasCard() ? planner.cardOf(Optional.empty(), problem.inputs(), targets) : Optional.empty();
    }

    private void requireOpen() {
        requireState(!closed, "this bound call is closed");
    }

    private static Map<Slot, Tensor> onDevice(Call call, Result result, Gradients gradients) {
        require(
                !call.problem().isEmpty(),
                () -> "bound tensors cannot be empty, but are " + call.inputs()
                        + "; sequences may be, by their lengths");
        require(call.inputs().total().isEmpty(), () -> "a bound call takes no total; use Attention.backward");
        call.problem().inputs().forEach((slot, tensor) -> {
            boolean mayBeOnHost =
                    slot == Slot.PAGE_TABLE || slot.axes() == Slot.Axes.HEADS || slot.axes() == Slot.Axes.TABLES;
            if (mayBeOnHost && tensor.location() == Tensor.Location.HOST) {
                Checks.requireOnHost(slot, tensor);
            } else {
                requireOnDevice(slot, tensor);
            }
        });
        Map<Slot, Tensor> targets = call.targets(result, gradients);
        targets.forEach(BoundAttention::requireOnDevice);
        Outputs.requireWritable(Outputs.of(result, gradients));
        return targets;
    }

    private static void requireOnDevice(Slot slot, Tensor tensor) {
        require(
                tensor.location() == Tensor.Location.DEVICE,
                () -> slot
                        + " must be given, and on the device; describe it with Tensor.onDevice, and give it every batch"
                        + " axis of q, with strides that make those one");
        Tensors.requireUsable(slot, tensor);
    }
}
