package dev.attention4j.internal.plan;

import dev.attention4j.Tensor;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** A session with its queue, which runs problems whose tensors lie anywhere: it adds only memory and copies. */
public final class Lane implements AutoCloseable {
    private final Function<Problem, Set<Slot>> saved;
    private final Session session;
    private final WorkQueue queue;
    private final boolean ownsQueue;
    private boolean mustWait;

    /**
     * Opens a session.
     *
     * @param shared a queue that someone else owns; if there is none, the lane has its own at the place
     * @param saved see {@link Backend#saved}
     */
    Lane(
            Place place,
            Optional<WorkQueue> shared,
            Function<WorkQueue, Session> open,
            Function<Problem, Set<Slot>> saved) {
        this.saved = saved;
        ownsQueue = shared.isEmpty();
        queue = shared.orElseGet(place::newQueue);
        try {
            session = open.apply(queue);
        } catch (RuntimeException | Error e) {
            closeQueue();
            throw e;
        }
    }

    public Session session() {
        return session;
    }

    public WorkQueue queue() {
        return queue;
    }

    /** Enqueues the copies in, the passes and the copies out. Results that are not among the outputs stay in the store. */
    public void start(Set<Pass> passes, Problem problem, Map<Slot, Tensor> outputs) {
        Problem placed = place(problem);
        Map<Slot, Tensor> results = results(placed, outputs);
        session.enqueue(passes, placed, results, queue);
        if (!takesAll(outputs)) {
            Map<Slot, Tensor> fetched = new EnumMap<>(outputs);
            fetched.values().removeIf(session.store()::takes);
            mustWait = true;
            session.store().download(placed, fetched);
        }
    }

    /** Waits, if the card still has to write a host tensor or to read a pinned one. */
    public void finish() {
        if (mustWait) {
            mustWait = false;
            queue.synchronize();
        }
    }

    /** Enqueues passes on another queue, whose work is perhaps only recorded. What is on the host crosses now. */
    void startOn(WorkQueue other, Set<Pass> passes, Problem problem, Map<Slot, Tensor> outputs) {
        Problem placed = place(problem);
        Map<Slot, Tensor> results = results(placed, outputs);
        session.prepare(passes, placed, results);
        queue.synchronize();
        session.enqueue(passes, placed, results, other);
    }

    /** Returns the problem with every input where the engine takes it. A placeholder stands for one that is there. */
    Problem place(Problem problem) {
        Set<Slot> moved = EnumSet.noneOf(Slot.class);
        for (Slot slot : Slot.ALL) {
            Tensor tensor = problem.tensor(slot);
            if (problem.stores(slot)
                    && tensor.location() != Tensor.Location.NONE
                    && !session.store().takes(tensor)) {
                moved.add(slot);
                mustWait |= Tensors.isPinned(tensor);
            }
        }
        return moved.isEmpty() ? problem : session.store().upload(problem, moved);
    }

    /** Returns every result that the passes of a placed problem read or write. */
    Map<Slot, Tensor> results(Problem problem, Map<Slot, Tensor> outputs) {
        Set<Slot> kept = saved.apply(problem);
        if (kept.isEmpty() && outputs.containsKey(Slot.OUT) && outputs.containsKey(Slot.LSE) && takesAll(outputs)) {
            return outputs;
        }
        Map<Slot, Tensor> results = new EnumMap<>(Slot.class);
        for (Slot slot : Slot.ALL) {
            Tensor given = outputs.get(slot);
            boolean needed =
                    kept.contains(slot) || ((slot == Slot.OUT || slot == Slot.LSE) && !problem.has(Slot.TOTAL_LSE));
            if (given != null && session.store().takes(given)) {
                results.put(slot, given);
            } else if (needed && problem.has(slot)) {
                results.put(slot, problem.tensor(slot));
            } else if (needed || given != null) {
                results.put(slot, session.store().buffer(slot, problem.like(slot)));
            }
        }
        return results;
    }

    @Override
    public void close() {
        try {
            session.close();
        } finally {
            closeQueue();
        }
    }

    private boolean takesAll(Map<Slot, Tensor> tensors) {
        boolean all = true;
        for (Slot slot : Slot.ALL) {
            all &= !tensors.containsKey(slot) || session.store().takes(tensors.get(slot));
        }
        return all;
    }

    private void closeQueue() {
        if (ownsQueue) {
            queue.close();
        }
    }
}
