package dev.attention4j;

import static dev.attention4j.internal.base.Checks.require;
import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Reclaimer;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.QueueStandIns;
import dev.attention4j.internal.plan.Workspace;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Outputs;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Scorings;
import dev.attention4j.internal.problem.Sequences;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.problem.StandIns;
import java.lang.ref.Cleaner;
import java.util.EnumSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A call that owns its device buffers: upload, run and download when you choose. After the first round nothing compiles
 * or allocates on the device, at any length up to the capacity, and forward's results stay there for backward.
 *
 * <p>{@link #forward} and {@link #backward} may return before the device is done; the other methods wait as far as they
 * must, take tensors that lie anywhere, and keep no use for them. Any thread may call, one at a time. A step out of order, or after
 * {@link #close}, is an {@link IllegalStateException}.
 */
public final class PreparedAttention implements AutoCloseable {
    private final Planner planner;
    private final Options options;
    private final Set<Gradient> prepared;
    private final Workspace workspace;
    private final Cleaner.Cleanable closing;

    private Optional<Call> uploaded = Optional.empty();
    private boolean hasDout;
    private boolean ranForward;
    private Set<Gradient> computed = Set.of();
    private long seed;

    PreparedAttention(Planner planner, Inputs capacity, Options given, Set<Gradient> gradients) {
        this.prepared = Set.copyOf(gradients);
        this.seed = given.seed();
        this.planner = planner;
        Problem largest = Call.of(Sequences.onHost(capacity), given, prepared, QueueStandIns.PLANNED)
                .problem();
        this.options = Scorings.asPrepared(given, largest);
        require(largest.runsForward(), () -> "a prepared call takes no total; use Attention.backward");
        Optional<WorkQueue> stream = Dispatch.queueOf(options);
        this.workspace = new Workspace(planner, largest, options, stream);
        this.closing = Reclaimer.whenDropped(this, workspace::close);
    }

    /** Returns the plan for the capacity. */
    public synchronized Plan plan() {
        return workspace.route();
    }

    /**
     * Copies all inputs, and the tables of the functions, to the device, and summarises the mask there. They have the parts that the capacity has, with
     * or without a dout.
     */
    public synchronized void upload(Inputs inputs) {
        Call call = Call.of(Sequences.onHost(inputs), options, prepared, StandIns.HOST);
        call.requireInputs(true);
        workspace.requireFits(call.problem());
        awaitCards(call.problem().inputs());
        uploaded = Optional.empty();
        forget();
        workspace.load(call.problem().withSeed(seed));
        uploaded = Optional.of(call);
        hasDout = inputs.dout().isPresent();
    }

    /** Replaces q, k and v by others of their shapes. The rest stays on the device, such as the summary of a mask. */
    public synchronized void upload(Tensor q, Tensor k, Tensor v) {
        requireState(
                !requireUploaded().inputs().isLatent(), "latent inputs have no v to replace; upload all the inputs");
        replace(Map.of(Slot.Q, q, Slot.K, k, Slot.V, v));
        forget();
    }

    /** Copies the gradient of the loss by {@code out}, and keeps what forward left. */
    public synchronized void uploadDout(Tensor dout) {
        requireBackward();
        replace(Map.of(Slot.DOUT, dout));
        hasDout = true;
        computed = Set.of();
    }

    /** Sets the seed of dropout from the next forward on. */
    public synchronized void reseed(long newSeed) {
        workspace.requireOpen();
        seed = newSeed;
        if (uploaded.isPresent()) {
            replace(Map.of());
        }
        forget();
    }

    public synchronized void forward() {
        requireUploaded();
        forget();
        workspace.resident().forward();
        ranForward = true;
    }

    /** Computes all the gradients that were prepared. */
    public synchronized void backward() {
        backward(prepared);
    }

    /** Computes some of the gradients that were prepared, and does not pay for the others. */
    public synchronized void backward(Set<Gradient> wanted) {
        requireBackward();
        require(prepared.containsAll(wanted), () -> "only the gradients " + prepared + " were prepared, not " + wanted);
        requireState(ranForward, "call forward before backward");
        requireState(hasDout, "upload a dout before backward");
        computed = Set.of();
        if (!wanted.isEmpty()) {
            workspace.resident().backward(wanted);
        }
        computed = Set.copyOf(wanted);
    }

    /** Waits until the device is done. */
    public synchronized void synchronize() {
        workspace.resident().synchronize();
    }

    /** Returns forward's result in new tensors. */
    public synchronized Result download() {
        Result result = requireUploaded().newResult();
        download(result);
        return result;
    }

    public synchronized void download(Result into) {
        Call call = requireUploaded();
        requireState(ranForward, "call forward before download");
        copyOut(call, Outputs.of(into));
    }

    /** Returns the gradients of the last backward in new tensors. */
    public synchronized Gradients downloadGradients() {
        Call call = requireUploaded();
        requireState(!computed.isEmpty(), "call backward before downloading gradients");
        Gradients gradients = call.newGradients(computed);
        download(gradients);
        return gradients;
    }

    /** Copies the gradients that are present in {@code into}. */
    public synchronized void download(Gradients into) {
        Call call = requireUploaded();
        requireState(
                computed.containsAll(into.present()),
                "backward has computed the gradients " + computed + ", not " + into.present());
        copyOut(call, Outputs.of(into));
    }

    public synchronized Counters counters() {
        return workspace.counters();
    }

    /** Frees the buffers. A second call does nothing. */
    @Override
    public synchronized void close() {
        closing.clean();
    }

    private void replace(Map<Slot, Tensor> tensors) {
        Call call = requireUploaded();
        Problem problem = workspace.current().withSeed(seed);
        Set<Slot> slots = EnumSet.noneOf(Slot.class);
        for (Slot slot : tensors.keySet()) {
            Checks.requireLike(slot, tensors.get(slot), call.like(slot));
            Tensors.requireUsable(slot, tensors.get(slot));
            problem = problem.with(slot, call.views().inward(slot, tensors.get(slot)));
            slots.add(slot);
        }
        awaitCards(tensors);
        workspace.update(problem, slots);
    }

    private void copyOut(Call call, Map<Slot, Tensor> outputs) {
        Map<Slot, Tensor> targets = call.targets(outputs);
        Outputs.requireWritable(outputs);
        awaitCards(outputs);
        workspace.resident().download(targets);
        call.deliver(targets, outputs);
    }

    /** Work on any stream may still use the caller's tensors on a card. */
    private void awaitCards(Map<Slot, Tensor> tensors) {
        tensors.values().stream()
                .filter(Tensors::isOnCard)
                .map(planner::cardOf)
                .distinct()
                .forEach(Place::synchronize);
    }

    private void forget() {
        ranForward = false;
        computed = Set.of();
    }

    private Call requireUploaded() {
        workspace.requireOpen();
        requireState(uploaded.isPresent(), "upload all the inputs first");
        return uploaded.orElseThrow();
    }

    private void requireBackward() {
        workspace.requireOpen();
        requireState(!prepared.isEmpty(), "this call was prepared for forward alone; name gradients when preparing it");
    }
}
