package dev.attention4j.internal.tuning;

import dev.attention4j.Device;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.problem.Problem;
import java.nio.file.InvalidPathException;
import java.util.Map;
import java.util.Optional;

/** The tuned tilings that the planner prefers to an engine's own. Immutable. */
public final class Tuning {
    private final Map<TuningKey, Tiling> entries;

    public Tuning(Map<TuningKey, Tiling> entries) {
        this.entries = Map.copyOf(entries);
    }

    /** Returns those of the {@linkplain TuningFile#standard standard file}, which is read once. */
    public static Tuning installed() {
        return Installed.TUNING;
    }

    /** Returns those of a file, or none, with a warning in the log, if it cannot be understood. */
    public static Tuning of(TuningFile file) {
        try {
            return new Tuning(file.read());
        } catch (IllegalArgumentException e) {
            return ignored(e);
        }
    }

    /**
     * Completes the requested tiling of a problem that is not refused. An entry counts only if the caller has left the
     * blocks open, and only if the engine still takes it. None does for batch-invariant bits, since entries go by the lengths.
     */
    public Tiling tiling(Backend backend, Problem problem, Device device) {
        Tiling requested = problem.settings().requested();
        Tiling tuned = isOpen(requested) && !problem.settings().batchInvariant()
                ? entries.get(TuningKey.of(problem, device))
                : null;
        if (tuned != null) {
            Problem asked = problem.withRequested(requested.orElse(tuned));
            if (backend.refusals(asked, device).isEmpty()) {
                return backend.tiling(asked, device);
            }
        }
        return backend.tiling(problem, device);
    }

    /** Returns what to request for backward: the caller's choices, completed by an entry on the same terms. */
    public Tiling backwardRequest(Backend backend, Problem problem, Device device) {
        Tiling requested = problem.settings().backward();
        Tiling tuned = isOpen(requested) && !problem.gradients().isEmpty()
                ? entries.get(TuningKey.ofBackward(problem, device))
                : null;
        return tuned != null
                        && backend.refusals(problem.withBackwardTiling(requested.orElse(tuned)), device)
                                .isEmpty()
                ? requested.orElse(tuned)
                : requested;
    }

    public Optional<Tiling> entry(TuningKey key) {
        return Optional.ofNullable(entries.get(key));
    }

    private boolean isOpen(Tiling requested) {
        return !entries.isEmpty() && requested.blockM() == 0 && requested.blockN() == 0;
    }

    private static Tuning ignored(IllegalArgumentException why) {
        System.getLogger("dev.attention4j").log(System.Logger.Level.WARNING, why.getMessage());
        return new Tuning(Map.of());
    }

    private static final class Installed {
        static final Tuning TUNING = load();

        private static Tuning load() {
            try {
                return of(TuningFile.standard());
            } catch (InvalidPathException e) {
                return ignored(e);
            }
        }
    }
}
