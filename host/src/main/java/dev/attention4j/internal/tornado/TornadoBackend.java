package dev.attention4j.internal.tornado;

import dev.attention4j.DataType;
import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;

/** The engine whose kernels are Java methods that TornadoVM compiles. */
public final class TornadoBackend implements Backend {
    /** Kernels add and subtract lengths in ints. */
    private static final long LONGEST = 1 << 29;
    /** Left to an array's header, and to a ragged tile's indices. */
    private static final int MARGIN = 1 << 16;

    /** The memory that open sessions hold. */
    private final Map<TornadoCard, Long> taken = new ConcurrentHashMap<>();

    private final Optional<Proofs> proofs;
    private Installation installation;

    /** @param reference computes outputs of a problem in float64, against which each new kernel is proved */
    public TornadoBackend(BiConsumer<Problem, Map<Slot, Tensor>> reference) {
        proofs = Optional.of(new Proofs(reference)).filter(_ -> Installation.isStarted());
    }

    /** Makes an engine that has these devices, and looks for none. */
    TornadoBackend(Optional<Proofs> proofs, TornadoCard... cards) {
        this.proofs = proofs;
        installation = new Installation(List.of(cards), "", false);
    }

    @Override
    public Engine engine() {
        return Engine.TORNADO;
    }

    @Override
    public List<Device> devices() {
        return List.copyOf(installation().cards());
    }

    @Override
    public String absence() {
        return installation().absence();
    }

    @Override
    public boolean missesGpu() {
        return installation().missesGpu();
    }

    @Override
    public List<String> refusals(Problem problem, Device device) {
        List<String> reasons = new ArrayList<>(tilings(problem, device).refusals());
        long longest = Math.max(problem.queryCapacity() * problem.group(), problem.keyCapacity());
        if (longest > LONGEST) {
            reasons.add(
                    "a sequence has at most " + LONGEST + " keys, and as many queries for each key head, but there are "
                            + longest + "; use the cpu engine");
        }
        return reasons;
    }

    @Override
    public Tiling tiling(Problem problem, Device device) {
        return tilings(problem, device).choose();
    }

    @Override
    public Tiling backwardTiling(Problem problem, Device device, Tiling forward) {
        return tilings(problem, device).forBackward(forward);
    }

    @Override
    public List<Tiling> backwardCandidates(Problem problem, Device device) {
        return tilings(problem, device).tiledCandidates().toList();
    }

    @Override
    public void requireProof(Problem problem, Device device, Tiling tiling) {
        proofs.ifPresent(known -> known.require(problem, (TornadoCard) device, tiling));
    }

    @Override
    public String kernel(Problem problem, Device device, Tiling tiling) {
        return KernelForm.of(tiling) + ", through " + ((TornadoCard) device).backend();
    }

    @Override
    public String source(Problem problem, Device device, Tiling tiling) {
        try (TornadoSession session = allocate(smallest(problem), (TornadoCard) device, tiling)) {
            return session.source();
        }
    }

    @Override
    public List<Tiling> candidates(Problem problem, Device device) {
        return tilings(problem, device).candidates();
    }

    @Override
    public Estimate estimate(Problem problem, Device device, Tiling tiling) {
        return tilings(problem, device).estimate(tiling);
    }

    @Override
    public Footprint footprint(Problem problem, Device device, Tiling tiling) {
        return TornadoSession.footprint(problem, (TornadoCard) device, tiling);
    }

    /** TornadoVM does not tell what is free, so a tenth of the memory is left to the driver and to others. */
    @Override
    public Footprint room(Device device) {
        TornadoCard card = (TornadoCard) device;
        long free = card.memoryBytes() / 10 * 9 - taken.getOrDefault(card, 0L);
        return new Footprint(Math.max(0, free), card.limits().bufferBytes() - MARGIN, Integer.MAX_VALUE - MARGIN);
    }

    /** Its out is never rounded, so a 16-bit one is saved beside the caller's. */
    @Override
    public Set<Slot> saved(Problem problem) {
        Set<Slot> saved = Backend.super.saved(problem);
        return saved.isEmpty() || problem.type() == DataType.FLOAT32 ? saved : Set.of(Slot.STATISTICS, Slot.UNROUNDED);
    }

    @Override
    public Session open(Problem capacity, Device device, Tiling tiling, WorkQueue queue) {
        requireProof(capacity, device, tiling);
        return allocate(capacity, (TornadoCard) device, tiling);
    }

    private TornadoSession allocate(Problem capacity, TornadoCard card, Tiling tiling) {
        long bytes = TornadoSession.footprint(capacity, card, tiling).bytes();
        taken.merge(card, bytes, Long::sum);
        return TornadoSession.allocate(capacity, card, tiling, () -> taken.merge(card, -bytes, Long::sum));
    }

    private synchronized Installation installation() {
        if (installation == null) {
            installation = Installation.find();
        }
        return installation;
    }

    private static TornadoTilings tilings(Problem problem, Device device) {
        return new TornadoTilings(problem, (TornadoCard) device);
    }

    /** Returns a problem that compiles to the same kernels, with one sequence of two queries and two keys at most. */
    private static Problem smallest(Problem problem) {
        Problem small = problem.withSequences(problem.sequences().subList(0, 1));
        for (Slot slot : problem.inputs().keySet()) {
            long[] shape = problem.tensor(slot).shape();
            shape[0] = 1;
            shape[2] =
                    slot.axes() == Slot.Axes.KEYS && problem.storage().pagedKeys() ? shape[2] : Math.min(2, shape[2]);
            shape[3] = slot.axes() == Slot.Axes.SCORES ? 1 : shape[3];
            small = small.with(slot, Tensor.placeholder(problem.tensor(slot).type(), shape));
        }
        return small;
    }
}
