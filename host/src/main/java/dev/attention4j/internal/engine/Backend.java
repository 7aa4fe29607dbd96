package dev.attention4j.internal.engine;

import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * One engine, as the planner sees it. Safe between threads. Refusals, tilings and footprints are pure functions of the
 * problem's shapes and of the device, which is one of the engine's own records. Only {@link #refusals} ever sees an
 * {@linkplain Problem#isEmpty empty} problem.
 */
public interface Backend {
    Engine engine();

    /** Returns the devices found, best first. Looks only once, and never throws. */
    List<Device> devices();

    /** Returns why {@link #devices} is empty, and how to mend that. */
    String absence();

    /** Returns whether this machine has a GPU that the engine could use but for what {@link #absence} says. */
    default boolean missesGpu() {
        return false;
    }

    /** Returns every reason why the problem, or its requested tiling, cannot run: rule, actual value and remedy. */
    List<String> refusals(Problem problem, Device device);

    /** Completes the requested tiling of a problem that is not refused. All its chunks run with the result. */
    Tiling tiling(Problem problem, Device device);

    /** Completes the requested tiling of the backward of a problem that is not refused, given forward's. */
    default Tiling backwardTiling(Problem problem, Device device, Tiling forward) {
        return problem.settings().backward().orElse(forward).withSplits(1);
    }

    /** Returns the tilings that a sweep of backward should look at. */
    default List<Tiling> backwardCandidates(Problem problem, Device device) {
        return candidates(problem, device).stream()
                .map(tiling -> tiling.withSplits(1))
                .distinct()
                .toList();
    }

    /**
     * Makes sure that the kernels of a problem are right, if they come from a compiler that may get them wrong. Only the
     * first call for the same kernels does any work, and {@link #open} makes this call too.
     *
     * @throws dev.attention4j.AttentionException if they are wrong
     */
    default void requireProof(Problem problem, Device device, Tiling tiling) {}

    /** Returns a few words on the forward kernel that would run. */
    String kernel(Problem problem, Device device, Tiling tiling);

    /** Returns the code that forward would run, or a sentence on where to read it. May compile, but runs no problem. */
    String source(Problem problem, Device device, Tiling tiling);

    /** Returns the tilings that a sweep should look at, among them some that {@link #refusals} may rule out. */
    List<Tiling> candidates(Problem problem, Device device);

    /** Returns what a legal tiling is expected to cost in forward. */
    Estimate estimate(Problem problem, Device device, Tiling tiling);

    /** Returns what forward writes for backward, beside OUT and LSE; nothing unless the problem runs both. */
    default Set<Slot> saved(Problem problem) {
        return problem.gradients().isEmpty() || problem.has(Slot.TOTAL_LSE) ? Set.of() : Set.of(Slot.STATISTICS);
    }

    /** Returns what a session would take for host tensors. The planner cuts a problem into chunks until each one's fits. */
    Footprint footprint(Problem problem, Device device, Tiling tiling);

    /** Returns the most that a new session can take now. */
    Footprint room(Device device);

    /** Returns where the queues of a device's sessions are. An engine that moves its own data has them on the host. */
    default Place place(Device device) {
        return HostPlace.PROCESSOR;
    }

    /** Returns the place in a context of the caller's own, if one is current. It is to be closed after use. */
    default Optional<Place> foreignPlace(Device device) {
        return Optional.empty();
    }

    /** Returns the device that holds a tensor which is on a card, if it is one of this engine's. */
    default Optional<Device> holderOf(Tensor tensor) {
        return Optional.empty();
    }

    /** Opens a session for problems up to {@code capacity}, whose tensors may be placeholders, on a queue of its place. */
    Session open(Problem capacity, Device device, Tiling tiling, WorkQueue queue);
}
