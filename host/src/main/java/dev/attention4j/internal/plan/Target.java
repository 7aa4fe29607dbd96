package dev.attention4j.internal.plan;

import dev.attention4j.Device;
import dev.attention4j.RefusalException;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * An engine with its device and tiling chosen. It keeps empty problems from the engine: they hold no product, so the
 * reference writes their few values.
 *
 * @param backward what is requested for backward, by the caller or by the tuning file
 * @param room the most that one chunk may take
 */
public record Target(Backend backend, Device device, Tiling tiling, Tiling backward, Footprint room) {
    /** Returns a problem as the engine is to see it. */
    Problem tiled(Problem problem) {
        return problem.withBackwardTiling(backward);
    }

    public Place place() {
        return backend.place(device);
    }

    /** Opens a lane on a queue of the {@link #place}, or else on one of its own. */
    public Lane open(Problem capacity, Optional<WorkQueue> shared) {
        Backend runner = backendFor(capacity);
        return new Lane(
                runner.place(device), shared, queue -> runner.open(capacity, device, tiling, queue), runner::saved);
    }

    /** Returns whether a problem runs on this queue's card, and so takes its tensors where they lie. */
    public boolean runsOn(WorkQueue queue, Problem problem) {
        return device.isGpu() && device.equals(queue.place().device()) && !problem.isEmpty();
    }

    /** Returns the slots in which forward saves what backward needs. */
    public Set<Slot> saved(Problem problem) {
        return backendFor(problem).saved(problem);
    }

    Target within(Footprint limit) {
        return new Target(backend, device, tiling, backward, limit);
    }

    Footprint footprint(Problem problem) {
        return problem.isEmpty() ? Footprint.NONE : backend.footprint(tiled(problem), device, tiling);
    }

    boolean fits(Problem problem) {
        return room.equals(Footprint.UNLIMITED) || footprint(problem).fitsIn(room);
    }

    /** Refuses a problem that does not fit, in a sentence that starts with {@code subject}. */
    void requireRoom(Problem problem, String subject) {
        Footprint needed = footprint(problem);
        if (needed.fitsIn(room)) {
            return;
        }
        String shortfall;
        if (needed.bytes() > room.bytes()) {
            shortfall = needed.bytes() + " bytes, but " + room.bytes() + " are free on " + device.id()
                    + "; free some, raise the memory limit,";
        } else if (needed.bufferBytes() > room.bufferBytes()) {
            shortfall = "a buffer of " + needed.bufferBytes() + " bytes, but " + device.id() + " allows "
                    + room.bufferBytes() + "; use fewer keys";
        } else {
            shortfall = "a buffer of " + needed.bufferElements() + " elements, but " + device.id() + " allows "
                    + room.bufferElements() + "; use fewer keys";
        }
        throw new RefusalException(
                backend.engine(), List.of(subject + " needs " + shortfall + " or use another engine"));
    }

    Backend backendFor(Problem problem) {
        return problem.isEmpty() ? Backends.REFERENCE : backend;
    }
}
