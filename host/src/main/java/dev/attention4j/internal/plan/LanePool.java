package dev.attention4j.internal.plan;

import dev.attention4j.Device;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Keeps a few small lanes between calls, with their buffers, scratch memory and kernels. Safe between threads. */
final class LanePool {
    private static final int MOST_IDLE = 8;
    private static final long MOST_IDLE_BYTES = 512L << 20;
    /** An engine on the host keeps its scratch memory on the heap. */
    private static final int HEAP_SHARE = 8;

    /** A lane, with what it was opened for. */
    record Kept(Lane lane, Backend backend, Target target, Optional<WorkQueue> shared, long plannedBytes) {
        long bytes() {
            return Math.max(plannedBytes, lane.session().bytes());
        }
    }

    private final List<Kept> idle = new ArrayList<>();

    Kept take(Target target, Problem problem, Optional<WorkQueue> shared) {
        Backend backend = target.backendFor(problem);
        synchronized (this) {
            for (int n = idle.size() - 1; n >= 0; n--) {
                Kept kept = idle.get(n);
                if (kept.backend.equals(backend)
                        && kept.shared.equals(shared)
                        && kept.target.device().equals(target.device())
                        && kept.target.tiling().equals(target.tiling())
                        && kept.lane.session().adopt(problem)) {
                    return idle.remove(n);
                }
            }
        }
        Footprint footprint = target.footprint(problem);
        if (shared.isEmpty()) {
            roomFor(footprint, backend, target.device());
        }
        Lane lane = target.open(problem.withoutElements(), shared);
        lane.session().adopt(problem);
        return new Kept(lane, backend, target, shared, target.device().isGpu() ? 0 : footprint.bytes());
    }

    void give(Kept kept) {
        long limit = kept.target.device().isGpu()
                ? MOST_IDLE_BYTES
                : Math.min(MOST_IDLE_BYTES, Runtime.getRuntime().maxMemory() / HEAP_SHARE);
        if (kept.bytes() > limit) {
            kept.lane.close();
            return;
        }
        synchronized (this) {
            idle.add(kept);
        }
        for (Optional<Kept> oldest = excess(kept, limit); oldest.isPresent(); oldest = excess(kept, limit)) {
            oldest.get().lane.close();
        }
    }

    /** Returns the room on a device, after closing its idle lanes if something would not fit beside them. */
    Footprint roomFor(Footprint needed, Backend backend, Device device) {
        Footprint room = backend.room(device);
        boolean freed = !needed.fitsIn(room)
                && close(kept -> kept.shared.isEmpty() && kept.target.device().equals(device));
        return freed ? backend.room(device) : room;
    }

    void closeLanesOn(WorkQueue queue) {
        close(kept -> kept.shared.equals(Optional.of(queue)));
    }

    private boolean close(Predicate<Kept> which) {
        List<Kept> closing;
        synchronized (this) {
            closing = idle.stream().filter(which).toList();
            idle.removeAll(closing);
        }
        closing.forEach(kept -> kept.lane.close());
        return !closing.isEmpty();
    }

    /** Closing a lane waits for its queue, so a lane makes room only for one on the same queue, or on none. */
    private synchronized Optional<Kept> excess(Kept newest, long limit) {
        long bytes = 0;
        int count = 0;
        for (int n = idle.size() - 1; n >= 0; n--) {
            Kept kept = idle.get(n);
            if (kept.shared.equals(newest.shared) && kept.target.device().equals(newest.target.device())) {
                bytes += kept.bytes();
                if (bytes > limit || ++count > MOST_IDLE) {
                    return Optional.of(idle.remove(n));
                }
            }
        }
        return Optional.empty();
    }
}
