package dev.attention4j.internal.events;

import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Plan;
import dev.attention4j.internal.problem.Problem;
import java.util.Set;
import jdk.jfr.FlightRecorder;

/**
 * One step that is being timed, from a static method to the method that matches it. Until something starts the flight
 * recorder, no class of an event is loaded: that would slow the first call, and fail in a runtime that has no recorder.
 */
public interface Trace {
    Trace NONE = new Trace() {};

    boolean HAS_RECORDER = ModuleLayer.boot()
            .findModule("jdk.jfr")
            .filter(Trace.class.getModule()::canRead)
            .isPresent();

    static Trace planning() {
        return isOn() ? PlanEvent.start() : NONE;
    }

    static Trace compiling() {
        return isOn() ? CompileEvent.start() : NONE;
    }

    static Trace copying() {
        return isOn() ? CopyEvent.start() : NONE;
    }

    static Trace running() {
        return isOn() ? RunEvent.start() : NONE;
    }

    default void planned(Problem problem, Plan plan) {}

    default void compiled(Engine engine, Object kernel) {}

    default void copied(Device device, boolean inward, long bytes) {}

    default void ran(Device device, Set<?> passes, Problem problem) {}

    private static boolean isOn() {
        return HAS_RECORDER && FlightRecorder.isInitialized();
    }
}
