package dev.attention4j.internal.plan;

import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.tuning.Tuning;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Chooses the engine, device, tiling and chunks of a problem. Safe between threads. */
public final class Planner {
    /** Where a problem's tensors are to lie, which decides what must fit the device. */
    public enum Residence {
        /** On the host, from where they may cross in chunks. */
        HOST,
        /** On the device, all at once, as a cache's do. */
        DEVICE,
        /** On the device, in the caller's own memory. */
        CALLER
    }

    public static final Planner INSTALLED = new Planner(Backends.ALL);

    private final List<Backend> backends;
    private final Set<Engine> reported = ConcurrentHashMap.newKeySet();

    public Planner(List<Backend> backends) {
        this.backends = List.copyOf(backends);
    }

    public List<Device> devices() {
        return backends.stream().flatMap(backend -> backend.devices().stream()).toList();
    }

    /** Refuses options that name an engine or a device that is not there, whatever the problem. */
    public void requireDevice(Options options) {
        if (options.engine() != Engine.AUTO || options.device().isPresent()) {
            chosenDevice(options);
        }
    }

    /** Plans a problem whose tensors are on the host. */
    public Route route(Problem problem, Options options) {
        return route(problem, options, Residence.HOST);
    }

    /**
     * Plans a problem.
     *
     * @throws RefusalException if the engine or device asked for cannot run it
     */
    public Route route(Problem problem, Options options, Residence residence) {
        if (options.engine() == Engine.AUTO && options.device().isEmpty()) {
            return firstThatRuns(problem, options, residence);
        }
        Device device = chosenDevice(options);
        return new Request(problem, options, residence).on(backend(device.engine()), device);
    }

    private Route firstThatRuns(Problem problem, Options options, Residence residence) {
        Map<Engine, List<String>> passedOver = new EnumMap<>(Engine.class);
        for (Backend backend : backends) {
            if (backend.engine() == Engine.REFERENCE) {
                continue;
            }
            try {
                Route route = new Request(problem, options, residence).on(backend, automaticDevice(backend));
                if (!route.device().isGpu()) {
                    passedOver.forEach(this::reportIdleGpu);
                }
                return route.after(Collections.unmodifiableMap(passedOver));
            } catch (RefusalException refusal) {
                passedOver.put(backend.engine(), refusal.reasons());
            }
        }
        throw new RefusalException(
                Engine.AUTO,
                passedOver.entrySet().stream()
                        .flatMap(entry -> entry.getValue().stream().map(reason -> entry.getKey() + ": " + reason))
                        .toList());
    }

    /** Returns the best device, but none that only runs GPU kernels on the processor. */
    private static Device automaticDevice(Backend backend) {
        Device best = bestDevice(backend);
        if (backend.engine() != Engine.CPU && !best.isGpu()) {
            throw new RefusalException(
                    backend.engine(),
                    List.of("auto takes it only on a GPU, but its best device is " + best.name()
                            + "; ask for the engine by name to run there"));
        }
        return best;
    }

    private static Device bestDevice(Backend backend) {
        if (backend.devices().isEmpty()) {
            throw new RefusalException(backend.engine(), List.of(backend.absence()));
        }
        return backend.devices().getFirst();
    }

    private Device chosenDevice(Options options) {
        boolean anyEngine = options.engine() == Engine.AUTO;
        if (!anyEngine) {
            Device best = bestDevice(backend(options.engine()));
            if (options.device().isEmpty()) {
                return best;
            }
        }
        String id = options.device().orElseThrow();
        List<Device> known = anyEngine ? devices() : backend(options.engine()).devices();
        return known.stream()
                .filter(device -> device.id().equals(id))
                .findFirst()
                .orElseThrow(() -> new RefusalException(
                        options.engine(),
                        List.of("it has no device '" + id + "'; choose one of "
                                + known.stream().map(Device::id).toList())));
    }

    private Backend backend(Engine engine) {
        return backends.stream()
                .filter(backend -> backend.engine() == engine)
                .findFirst()
                .orElseThrow(() -> new RefusalException(engine, List.of("this planner does not have it")));
    }

    private void reportIdleGpu(Engine engine, List<String> reasons) {
        Backend backend = backend(engine);
        if ((backend.missesGpu() || backend.devices().stream().anyMatch(Device::isGpu)) && reported.add(engine)) {
            System.getLogger("dev.attention4j")
                    .log(
                            System.Logger.Level.WARNING,
                            "running on the CPU although there is a GPU; " + engine + ": "
                                    + String.join("; ", reasons));
        }
    }

    private record Request(Problem problem, Options options, Residence residence) {
        Route on(Backend backend, Device device) {
            List<String> refusals = backend.refusals(problem, device);
            if (!refusals.isEmpty()) {
                throw new RefusalException(backend.engine(), refusals);
            }
            // An empty problem has no tiles, so any tiling describes it.
            Tiling tiling = problem.isEmpty()
                    ? problem.settings().requested().orElse(new Tiling(64, 64, 1, 1, 1))
                    : Tuning.installed().tiling(backend, problem, device);
            var target = new Target(backend, device, tiling, room(backend, device));
            if (residence == Residence.DEVICE) {
                target.requireRoom(problem, "it must lie on the device whole, and");
            }
            return new Route(problem, target, Chunker.split(problem, target), Map.of());
        }

        private Footprint room(Backend backend, Device device) {
            if (residence == Residence.CALLER) {
                return Footprint.UNLIMITED;
            }
            Footprint free = backend.room(device);
            long limit = options.memoryLimit().orElse(Long.MAX_VALUE);
            return new Footprint(Math.min(free.bytes(), limit), free.bufferBytes(), free.bufferElements());
        }
    }
}
