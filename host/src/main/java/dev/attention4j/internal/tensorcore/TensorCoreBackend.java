package dev.attention4j.internal.tensorcore;

import dev.attention4j.AttentionException;
import dev.attention4j.DataType;
import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.card.Card;
import dev.attention4j.internal.card.CardQueue;
import dev.attention4j.internal.card.CardRegistry;
import dev.attention4j.internal.cuda.Cuda;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.Driver;
import dev.attention4j.internal.cuda.NoDriverException;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.attention.Arguments;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Attention on the tensor cores of NVIDIA cards, from PTX that is built at run time. It needs only the driver. */
public final class TensorCoreBackend implements Backend {
    /** Left free for the kernels' code and for the driver's rounding of each buffer. */
    private static final long RESERVE_BYTES = 128 << 20;

    /** What looking for the driver gave. */
    private record Found(Optional<CardRegistry> cards, List<Device> devices, String absence, boolean missesGpu) {}

    private final Supplier<Cuda> loader;
    private final Families families;
    private Found found;

    /** The engine on the installed driver. */
    public TensorCoreBackend() {
        this(Driver::load);
    }

    /** @param loader starts a driver, or throws {@link AttentionException} */
    public TensorCoreBackend(Supplier<Cuda> loader) {
        this(loader, Families.SHIPPED);
    }

    TensorCoreBackend(Supplier<Cuda> loader, Families families) {
        this.loader = loader;
        this.families = families;
    }

    /** Returns an engine that plans for a card, and has no driver to run on. */
    public static TensorCoreBackend describing(CudaDevice card) {
        var backend = new TensorCoreBackend();
        backend.found = new Found(Optional.empty(), List.of(card), card.name() + " is only described", false);
        return backend;
    }

    @Override
    public Engine engine() {
        return Engine.TENSOR_CORE;
    }

    @Override
    public List<Device> devices() {
        return found().devices;
    }

    @Override
    public String absence() {
        return found().absence;
    }

    @Override
    public boolean missesGpu() {
        return found().missesGpu;
    }

    @Override
    public List<String> refusals(Problem problem, Device device) {
        List<String> reasons = Limits.refusals(problem, (CudaDevice) device);
        if (!reasons.isEmpty() || problem.isEmpty()) {
            return reasons;
        }
        Job job = job(problem, device);
        Optional<String> tooWide = Limits.ofSharedMemory(job);
        if (tooWide.isPresent()) {
            return List.of(tooWide.get());
        }
        Families.Choice choice = families.choose(job);
        List<String> objections = new ArrayList<>(choice.family().objections(job, choice.tiling()));
        objections.addAll(families.backwardObjections(job));
        return objections;
    }

    @Override
    public Tiling backwardTiling(Problem problem, Device device, Tiling forward) {
        return families.chooseBackward(job(problem, device, forward)).tiling();
    }

    @Override
    public List<Tiling> backwardCandidates(Problem problem, Device device) {
        return families.backwardChoices(job(problem, device))
                .map(Families.Choice::tiling)
                .toList();
    }

    @Override
    public Tiling tiling(Problem problem, Device device) {
        return families.choose(job(problem, device)).tiling();
    }

    @Override
    public String kernel(Problem problem, Device device, Tiling tiling) {
        Job job = job(problem, device, tiling);
        KernelFamily chosen = families.choose(job, tiling).family();
        var words = new StringBuilder(chosen.name()).append(job.fewQueries() ? " decode" : " forward");
        if (job.packedHeads() > 1) {
            words.append(", ").append(job.packedHeads()).append(" heads in a tile");
        }
        for (KernelFamily faster : families.all().subList(0, families.all().indexOf(chosen))) {
            List<String> objections = faster.objections(job, faster.tiling(job));
            if (faster.concerns(job) && !objections.isEmpty()) {
                words.append(" (not ")
                        .append(faster.name())
                        .append(": ")
                        .append(String.join("; ", objections))
                        .append(")");
            }
        }
        return words.toString();
    }

    @Override
    public String source(Problem problem, Device device, Tiling tiling) {
        Job job = job(problem, device, tiling);
        Families.Choice choice = families.choose(job, tiling);
        return choice.family()
                .forward(job, choice.tiling(), new Arguments())
                .getFirst()
                .recipe()
                .build()
                .text();
    }

    @Override
    public List<Tiling> candidates(Problem problem, Device device) {
        Job job = job(problem, device);
        return families.all().stream()
                .flatMap(family -> family.candidates(job).stream())
                .distinct()
                .toList();
    }

    @Override
    public Estimate estimate(Problem problem, Device device, Tiling tiling) {
        Job job = job(problem, device, tiling);
        Families.Choice choice = families.choose(job, tiling);
        return choice.family().estimate(job, choice.tiling());
    }

    /** Backward from a total works its statistics out first, and needs room for them all the same. */
    @Override
    public Set<Slot> saved(Problem problem) {
        if (problem.gradients().isEmpty()) {
            return Set.of();
        }
        return problem.has(Slot.TOTAL_LSE) || problem.type() == DataType.FLOAT32
                ? Set.of(Slot.STATISTICS)
                : Set.of(Slot.STATISTICS, Slot.RESIDUAL);
    }

    @Override
    public Footprint footprint(Problem problem, Device device, Tiling tiling) {
        Footprint footprint = Footprint.NONE;
        Set<Slot> slots = problem.outputs();
        problem.inputs().keySet().stream().filter(problem::stores).forEach(slots::add);
        slots.addAll(saved(problem));
        for (Slot slot : slots) {
            Tensor like = problem.like(slot);
            footprint = footprint.plus(
                    TensorCoreSession.PADDING.elements(slot, like), like.type().bytes());
        }
        for (Tensor like : TensorCoreSession.scratchSizes(job(problem, device, tiling), tiling)
                .values()) {
            footprint = footprint.plus(like.elements(), like.type().bytes());
        }
        return footprint;
    }

    @Override
    public Footprint room(Device device) {
        long free = found().cards.isPresent() ? place(device).freeBytes() : device.memoryBytes();
        return Footprint.ofBytes(free - Math.min(free / 2, RESERVE_BYTES));
    }

    @Override
    public Card place(Device device) {
        return cards().card((CudaDevice) device);
    }

    @Override
    public Optional<Place> foreignPlace(Device device) {
        return cards().foreign((CudaDevice) device).map(Place.class::cast);
    }

    @Override
    public Optional<Device> holderOf(Tensor tensor) {
        return devices().isEmpty() ? Optional.empty() : Optional.of(cards().holderOf(tensor));
    }

    @Override
    public Session open(Problem capacity, Device device, Tiling tiling, WorkQueue queue) {
        return new TensorCoreSession((CardQueue) queue, families, job(capacity, device, tiling), tiling);
    }

    private CardRegistry cards() {
        return found().cards.orElseThrow(() -> new AttentionException(absence()));
    }

    private synchronized Found found() {
        if (found == null) {
            found = look();
        }
        return found;
    }

    private Found look() {
        try {
            Cuda cuda = loader.get();
            List<Device> devices = cuda.devices().stream()
                    .sorted(Comparator.comparingInt(CudaDevice::architecture)
                            .thenComparingInt(CudaDevice::multiprocessors)
                            .reversed())
                    .map(Device.class::cast)
                    .toList();
            String absence = devices.isEmpty() ? "the NVIDIA driver sees no card; see what nvidia-smi says" : "";
            return new Found(Optional.of(new CardRegistry(cuda)), devices, absence, false);
        } catch (AttentionException e) {
            boolean hasCard = !(e instanceof NoDriverException missing) || missing.hasCard();
            return new Found(Optional.empty(), List.of(), e.getMessage(), hasCard);
        }
    }

    private static Job job(Problem problem, Device device) {
        return Job.of(problem, (CudaDevice) device);
    }

    private static Job job(Problem problem, Device device, Tiling tiling) {
        return Job.of(problem, (CudaDevice) device, tiling);
    }
}
