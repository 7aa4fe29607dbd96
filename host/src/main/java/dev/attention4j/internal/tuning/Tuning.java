package dev.attention4j.internal.tuning;

import dev.attention4j.Device;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.problem.Problem;
import java.nio.file.InvalidPathException;
import java.util.Map;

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
     * blocks open, and only if the engine still takes it.
     */
    public Tiling tiling(Backend backend, Problem problem, Device device) {
        Tiling requested = problem.settings().requested();
        boolean open = !entries.isEmpty() && requested.blockM() == 0 && requested.blockN() == 0;
        Tiling tuned = open ? entries.get(TuningKey.of(problem, device)) : null;
        if (tuned != null) {
            Problem asked = problem.withRequested(requested.orElse(tuned));
            if (backend.refusals(asked, device).isEmpty()) {
                return backend.tiling(asked, device);
            }
        }
        return backend.tiling(problem, device);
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
