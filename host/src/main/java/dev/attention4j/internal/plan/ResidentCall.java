package dev.attention4j.internal.plan;

import dev.attention4j.Counters;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.engine.Occupancy;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.engine.Store;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;

/** A problem whose operands all stay in a session's buffers, from which it can run again and again. */
public final class ResidentCall implements AutoCloseable {
    private static final Set<Pass> MASK = Set.of(Pass.MASK);
    private static final Set<Pass> FORWARD = Set.of(Pass.FORWARD);
    private static final Set<Pass> BACKWARD = Set.of(Pass.BACKWARD);

    private final Lane lane;
    private final Session session;
    private final Store store;
    private Problem current;
    private Map<Slot, Tensor> results;
    /** The mask that the last {@link #load} summarised, which may have been read where the caller has it. */
    private Optional<Tensor> mask = Optional.empty();

    /** Allocates the buffers and compiles the kernels of a capacity, or else closes the lane. */
    ResidentCall(Lane lane, Problem capacity) {
        this.lane = lane;
        session = lane.session();
        store = session.store();
        try {
            Map<Slot, Tensor> largest = new EnumMap<>(capacity.withoutElements().inputs());
            largest.keySet().removeIf(slot -> !capacity.stores(slot));
            // A mask on the host is summarised where it lies, unless a card needs it.
            largest.keySet()
                    .removeIf(slot ->
                            slot == Slot.MASK && !lane.queue().place().device().isGpu());
            Map<Slot, Tensor> inputs = new EnumMap<>(largest);
            capacity.outputs().forEach(slot -> largest.put(slot, capacity.like(slot)));
            store.reserve(largest);
            inputs.replaceAll(store::buffer);
            capacity.inputs().keySet().forEach(slot -> inputs.putIfAbsent(slot, capacity.like(slot)));
            point(capacity.withInputs(inputs));
            session.prepare(Pass.of(current), current, results);
        } catch (RuntimeException | Error e) {
            lane.close();
            throw e;
        }
    }

    public WorkQueue queue() {
        return lane.queue();
    }

    /**
     * Makes a problem within the capacity the current one, copies the named inputs, and summarises a dense mask if it is
     * among them. The other inputs keep their contents and shapes. Afterwards none of the problem's tensors is in use.
     */
    public void load(Problem problem, Set<Slot> inputs) {
        boolean masks = inputs.contains(Slot.MASK) && problem.has(Slot.MASK);
        Set<Slot> copied = EnumSet.noneOf(Slot.class);
        inputs.stream().filter(problem::stores).forEach(copied::add);
        copied.removeIf(slot -> slot == Slot.MASK && store.takes(problem.tensor(slot)));
        Problem uploaded = store.upload(problem, copied);
        Map<Slot, Tensor> placed = new EnumMap<>(uploaded.inputs());
        placed.replaceAll((slot, tensor) -> {
            if (slot == Slot.MASK || copied.contains(slot) || !problem.stores(slot)) {
                return slot == Slot.MASK ? Tensors.placeholder(tensor) : tensor;
            }
            return Tensors.areAlike(current.tensor(slot), tensor) ? current.tensor(slot) : store.buffer(slot, tensor);
        });
        point(problem.withInputs(placed));
        if (masks) {
            mask = Optional.of(uploaded.tensor(Slot.MASK));
            summarizeMask();
        }
        session.prepare(Set.of(), current, results);
        if (inputs.stream()
                .filter(problem::has)
                .map(problem::tensor)
                .anyMatch(t -> Tensors.isPinned(t) || Tensors.isOnCard(t))) {
            synchronize();
        }
    }

    /** Enqueues summarising the dense mask of the last {@link #load} again, for a benchmark whose mask is still there. */
    public void summarizeMask() {
        session.enqueue(MASK, current.with(Slot.MASK, mask.orElseThrow()), results, lane.queue());
    }

    public void forward() {
        session.enqueue(FORWARD, current, results, lane.queue());
    }

    /** Enqueues backward, after a forward or with a total, for some of the capacity's gradients. */
    public void backward(Set<Gradient> wanted) {
        Problem problem = wanted.equals(current.gradients()) ? current : current.withGradients(wanted);
        if (!problem.gradients().isEmpty()) {
            session.enqueue(BACKWARD, problem, results, lane.queue());
        }
    }

    /** Runs some passes, and returns the milliseconds of each kernel. A mask must be there as for {@link #summarizeMask}. */
    public SequencedMap<String, Double> profile(Set<Pass> passes) {
        Problem problem = passes.contains(Pass.MASK) ? current.with(Slot.MASK, mask.orElseThrow()) : current;
        return session.profile(passes, problem, results, lane.queue());
    }

    public void synchronize() {
        lane.queue().synchronize();
    }

    /** Waits, and copies results to tensors of their 4-D shapes, and of their types or f32. */
    public void download(Map<Slot, Tensor> targets) {
        synchronized (lane.queue()) {
            store.download(current, targets);
            synchronize();
        }
    }

    /** Takes all the steps of one call. */
    public void run(Problem problem, Map<Slot, Tensor> outputs) {
        load(problem, problem.inputSlots());
        if (problem.runsForward()) {
            forward();
        }
        if (!problem.gradients().isEmpty()) {
            backward(problem.gradients());
        }
        download(outputs);
    }

    public Counters counters() {
        return session.counters();
    }

    public Optional<Occupancy> occupancy() {
        return session.occupancy();
    }

    @Override
    public void close() {
        lane.close();
    }

    private void point(Problem placed) {
        Map<Slot, Tensor> outputs = new EnumMap<>(Slot.class);
        placed.outputs().forEach(slot -> outputs.put(slot, store.buffer(slot, placed.like(slot))));
        results = lane.results(placed, outputs);
        current = placed;
    }
}
