package dev.attention4j.internal.plan;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.AttentionException;
import dev.attention4j.DataType;
import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.base.Recent;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.engine.HostPlace;
import dev.attention4j.internal.engine.Signature;
import dev.attention4j.internal.events.Trace;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.tuning.Tuning;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** Chooses the engine, device, tiling and chunks of a problem. Safe between threads. */
public final class Planner {
    /** Where a problem's tensors are to lie, which decides what must fit the device. */
    public enum Residence {
        /** On the host, from where they may cross in chunks; or on the card that the call names, where they stay. */
        HOST,
        /** In a session's buffers, into which they are copied from anywhere, or else on the host in chunks. */
        STAGED,
        /** On the device, all at once, as a cache's do. */
        DEVICE,
        /** On the device, in the caller's own memory, or beside tensors that are. */
        CALLER
    }

    public static final Planner INSTALLED = new Planner(Backends.ALL);

    /** Planning for a GPU takes as long as a small call, so the last plans for those are remembered. */
    private static final int DECISIONS = 64;

    private static final long SMALL_BYTES = 64 << 20;

    private final List<Backend> backends;
    private final Supplier<Tuning> tuning;
    private final Set<Engine> reported = ConcurrentHashMap.newKeySet();
    private final LanePool pool = new LanePool();
    private final Recent<Signature, Decision> decisions = new Recent<>(DECISIONS);

    public Planner(List<Backend> backends) {
        this(backends, Tuning::installed);
    }

    public Planner(List<Backend> backends, Supplier<Tuning> tuning) {
        this.backends = List.copyOf(backends);
        this.tuning = tuning;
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

    public boolean hasCard() {
        return backends.stream()
                .anyMatch(backend -> backend.engine() == Engine.TENSOR_CORE
                        && !backend.devices().isEmpty());
    }

    /** Returns the card that holds a tensor which is on one. */
    public Place cardOf(Tensor tensor) {
        Optional<Allocation> allocation = Tensors.allocation(tensor);
        if (allocation.isPresent()) {
            return allocation.get().place();
        }
        Backend backend = backend(Engine.TENSOR_CORE);
        return backend.place(backend.holderOf(tensor)
                .orElseThrow(() -> new RefusalException(backend.engine(), List.of(backend.absence()))));
    }

    /** Returns the one card, if any, that a stream and some tensors are on. */
    public Optional<Place> cardOf(Optional<WorkQueue> stream, Map<Slot, Tensor> inputs, Map<Slot, Tensor> outputs) {
        Optional<Place> card = stream.map(WorkQueue::place);
        return cardOf(outputs, cardOf(inputs, card))
                .filter(place -> place.device().isGpu());
    }

    /** Returns where the tensors and streams of a device are, or with no id those of the best card or else the host. */
    public Place place(Optional<String> id) {
        Tensor rows = Tensor.placeholder(DataType.FLOAT16, 1, 1, 1, 8);
        Problem simplest = Call.of(Inputs.of(rows, rows, rows), Options.defaults(), Set.of())
                .problem();
        List<Device> wanted = id.isPresent()
                ? List.of(chosenDevice(Options.defaults().withDevice(id.get())))
                : backend(Engine.TENSOR_CORE).devices();
        for (Device device : wanted) {
            List<String> refusals = backend(device.engine()).refusals(simplest, device);
            if (refusals.isEmpty()) {
                return backend(device.engine()).place(device);
            } else if (id.isPresent()) {
                throw new RefusalException(device.engine(), refusals);
            }
        }
        return HostPlace.PROCESSOR;
    }

    /** Closes what calls have left on a queue that is about to close. */
    public void forget(WorkQueue queue) {
        pool.closeLanesOn(queue);
    }

    /** Plans a problem whose tensors are on the host. */
    public Route route(Problem problem, Options options) {
        return route(problem, options, Residence.HOST);
    }

    public Route route(Problem problem, Options options, Residence residence) {
        return route(problem, options, residence, Optional.empty());
    }

    /**
     * Plans a problem.
     *
     * @param card the one that holds some of its tensors or its stream; its engine then takes no other
     * @throws RefusalException if the engine or device asked for cannot run it
     */
    public Route route(Problem problem, Options options, Residence residence, Optional<Place> card) {
        Trace trace = Trace.planning();
        Route route = route(new Request(problem, options, residence, card));
        trace.planned(problem, route);
        return route;
    }

    private Route route(Request request) {
        Options options = request.options;
        Optional<Place> card = request.card;
        if (options.engine() == Engine.AUTO && options.device().isEmpty()) {
            return firstThatRuns(request);
        }
        Device device = chosenDevice(options);
        if (card.isPresent() && device.engine() == card.get().device().engine()) {
            Device holder = card.get().device();
            require(
                    options.device().isEmpty() || device.equals(holder),
                    () -> "the options name " + device.id() + ", but the tensors or the stream are on " + holder.id());
            return on(request, backend(device.engine()), holder, Map.of());
        }
        return on(request, backend(device.engine()), device, Map.of());
    }

    private Optional<Place> cardOf(Map<Slot, Tensor> tensors, Optional<Place> known) {
        Optional<Place> card = known;
        for (Slot slot : Slot.ALL) {
            Tensor tensor = tensors.get(slot);
            if (tensor != null && Tensors.isOnCard(tensor) && tensor.elements() > 0) {
                Place holder = cardOf(tensor);
                if (card.isPresent() && !card.get().device().equals(holder.device())) {
                    throw new IllegalArgumentException(
                            slot + " lies on " + holder.device().id()
                                    + ", but the call's stream or other tensors on "
                                    + card.get().device().id()
                                    + "; copy it there first");
                }
                card = Optional.of(holder);
            }
        }
        return card;
    }

    private Route firstThatRuns(Request request) {
        Map<Engine, List<String>> passedOver = new EnumMap<>(Engine.class);
        for (int n = 0; n < backends.size(); n++) {
            Backend backend = backends.get(n);
            if (backend.engine() == Engine.REFERENCE) {
                continue;
            }
            List<Device> devices = backend.devices();
            if (devices.isEmpty()) {
                passedOver.put(backend.engine(), List.of(backend.absence()));
                continue;
            }
            Device best = request.holds(backend) ? request.card.orElseThrow().device() : devices.getFirst();
            try {
                Route route = on(request, backend, automatic(best), Collections.unmodifiableMap(passedOver));
                requireProof(route);
                if (!best.isGpu()) {
                    passedOver.forEach(this::reportIdleGpu);
                }
                return route;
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

    private Route on(Request request, Backend backend, Device device, Map<Engine, List<String>> passedOver) {
        Problem problem = request.problem;
        boolean inPlace = request.residence == Residence.CALLER
                || (request.residence == Residence.HOST && request.holds(backend));
        Optional<Signature> key = device.isGpu() && request.residence == Residence.HOST
                ? Optional.of(Signature.ofShapes(
                        problem,
                        device,
                        inPlace,
                        request.options.memoryLimit(),
                        problem.summary().map(MaskSummary::serial)))
                : Optional.empty();
        Optional<Decision> known = key.isEmpty() ? Optional.empty() : recall(key.get());
        Target unlimited = known.isPresent() ? known.get().target : target(problem, backend, device);
        if (known.isPresent() && known.get().alwaysFits) {
            return new Route(problem, unlimited, List.of(Chunk.all(unlimited.tiled(problem))), passedOver, pool);
        }
        Target target = inPlace ? unlimited : withRoom(unlimited, request);
        List<Chunk> chunks = Chunker.split(target.tiled(problem), target);
        if (key.isPresent() && known.isEmpty()) {
            boolean fits =
                    chunks.size() == 1 && (inPlace || target.footprint(problem).bytes() <= SMALL_BYTES);
            synchronized (decisions) {
                decisions.put(key.get(), new Decision(unlimited, fits));
            }
        }
        return new Route(problem, target, chunks, passedOver, pool);
    }

    private Optional<Decision> recall(Signature key) {
        synchronized (decisions) {
            return decisions.find(key);
        }
    }

    private Target target(Problem problem, Backend backend, Device device) {
        List<String> refusals = backend.refusals(problem, device);
        if (!refusals.isEmpty()) {
            throw new RefusalException(backend.engine(), refusals);
        }
        // An empty problem has no tiles, so any tiling describes it.
        Tiling tiling = problem.isEmpty()
                ? problem.settings().requested().orElse(new Tiling(64, 64, 1, 1, 1))
                : tuning.get().tiling(backend, problem, device);
        Tiling backward = problem.isEmpty() ? Tiling.AUTO : tuning.get().backwardRequest(backend, problem, device);
        return new Target(backend, device, tiling, backward, Footprint.UNLIMITED);
    }

    private Target withRoom(Target unlimited, Request request) {
        Problem problem = request.problem;
        Backend backend = unlimited.backend();
        Device device = unlimited.device();
        OptionalLong limit = request.options.memoryLimit();
        if (limit.isEmpty() && !device.isGpu() && backend.room(device).equals(Footprint.UNLIMITED)) {
            return unlimited;
        }
        Footprint free = pool.roomFor(unlimited.footprint(problem), backend, device);
        long bytes = Math.min(free.bytes(), limit.orElse(Long.MAX_VALUE));
        Target target = unlimited.within(new Footprint(bytes, free.bufferBytes(), free.bufferElements()));
        if (request.residence == Residence.DEVICE) {
            target.requireRoom(problem, "it must lie on the device whole, and");
        }
        return target;
    }

    /** Turns wrong kernels into a refusal, so that the next engine gets its turn. */
    private static void requireProof(Route route) {
        try {
            route.target().backendFor(route.problem()).requireProof(route.problem(), route.device(), route.tiling());
        } catch (AttentionException wrong) {
            throw new RefusalException(route.engine(), List.of(String.valueOf(wrong.getMessage())));
        }
    }

    /** Passes any device but one that only runs GPU kernels on the processor. */
    private static Device automatic(Device best) {
        if (best.engine() != Engine.CPU && !best.isGpu()) {
            throw new RefusalException(
                    best.engine(),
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
        for (int n = 0; n < backends.size(); n++) {
            if (backends.get(n).engine() == engine) {
                return backends.get(n);
            }
        }
        throw new RefusalException(engine, List.of("this planner does not have it"));
    }

    private void reportIdleGpu(Engine engine, List<String> reasons) {
        Backend backend = backend(engine);
        if (reported.add(engine)
                && (backend.missesGpu() || backend.devices().stream().anyMatch(Device::isGpu))) {
            System.getLogger("dev.attention4j")
                    .log(
                            System.Logger.Level.WARNING,
                            "running on the CPU although there is a GPU; " + engine + ": "
                                    + String.join("; ", reasons));
        }
    }

    /** @param alwaysFits whether the problem takes so little memory that no call need ask how much is free */
    private record Decision(Target target, boolean alwaysFits) {}

    private record Request(Problem problem, Options options, Residence residence, Optional<Place> card) {
        /** Returns whether its tensors or its stream are on one of an engine's cards. */
        boolean holds(Backend backend) {
            return card.isPresent() && card.get().device().engine() == backend.engine();
        }
    }
}
