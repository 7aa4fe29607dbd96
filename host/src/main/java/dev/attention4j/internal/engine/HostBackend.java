package dev.attention4j.internal.engine;

import dev.attention4j.Device;
import dev.attention4j.Tiling;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;

/** An engine that computes on host tensors where they lie. */
public abstract class HostBackend implements Backend {
    /** Returns the passes of a new session. */
    protected abstract HostPasses passes(Tiling tiling);

    @Override
    public String absence() {
        return "";
    }

    @Override
    public Session open(Problem capacity, Device device, Tiling tiling, WorkQueue queue) {
        return new HostSession(passes(tiling), queue);
    }
}
