package dev.attention4j.internal.tensorcore;

import dev.attention4j.AttentionException;
import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Tiling;
import dev.attention4j.internal.cuda.Cuda;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.Driver;
import dev.attention4j.internal.cuda.NoDriverException;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.engine.Binding;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.kernels.attention.Arguments;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** Attention on the tensor cores of NVIDIA cards, from PTX that is built at run time. It needs only the driver. */
public final class TensorCoreBackend implements Backend {
    /** The kernels that stay loaded on a card when no call uses them. */
    static final int IDLE_KERNELS = 128;

    /** Left free for the kernels' code and for the driver's rounding of each buffer. */
    private static final long RESERVE_BYTES = 128 << 20;

    /** What looking for the driver gave. */
    private record Found(Optional<Cuda> cuda, List<Device> devices, String absence, boolean missesGpu) {}

    private final Supplier<Cuda> loader;
    private final Families families;
    private final Map<CudaDevice, KernelCache> caches = new ConcurrentHashMap<>();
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
        Families.Choice choice = families.choose(job);
        return choice.family().objections(job, choice.tiling());
    }

    @Override
    public Tiling tiling(Problem problem, Device device) {
        return families.choose(job(problem, device)).tiling();
    }

    @Override
    public String kernel(Problem problem, Device device, Tiling tiling) {
        Job job = job(problem, device);
        KernelFamily chosen = families.choose(job, tiling).family();
        var words = new StringBuilder(chosen.name()).append(job.fewQueries() ? " decode" : " forward");
        if (job.packedHeads() > 1) {
            words.append(", ").append(job.packedHeads()).append(" heads in a tile");
        }
        for (KernelFamily faster : families.all().subList(0, families.all().indexOf(chosen))) {
            List<String> objections = faster.objections(job, faster.tiling(job));
            if (!objections.isEmpty()) {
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
        Job job = job(problem, device);
        Families.Choice choice = families.choose(job, tiling);
        return choice.family()
                .forward(job, choice.tiling(), new Arguments())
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
        Job job = job(problem, device);
        Families.Choice choice = families.choose(job, tiling);
        return choice.family().estimate(job, choice.tiling());
    }

    @Override
    public Footprint footprint(Problem problem, Device device, Tiling tiling) {
        List<Buffer.Size> sizes =
                new ArrayList<>(TensorCoreSession.sizes(problem).values());
        sizes.addAll(Scratch.sizes(job(problem, device), tiling).values());
        if (problem.storage().pagedKeys()) {
            sizes.addAll(Pages.sizes(problem));
        }
        Footprint footprint = Footprint.NONE;
        for (Buffer.Size size : sizes) {
            footprint = footprint.plus(size.elements(), size.like().type().bytes());
        }
        return footprint;
    }

    @Override
    public Footprint room(Device device) {
        long free = cache((CudaDevice) device).context().freeBytes();
        return Footprint.ofBytes(free - Math.min(free / 2, RESERVE_BYTES));
    }

    @Override
    public Session open(Problem capacity, Device device, Tiling tiling) {
        return start(
                cache((CudaDevice) device),
                job(capacity, device),
                tiling,
                (resources, passes) -> new TensorCoreSession(resources, passes, capacity));
    }

    @Override
    public Binding bind(Problem capacity, Device device, Tiling tiling) {
        // The caller may destroy a context of their own once the binding is closed, so no kernel may stay in it.
        KernelCache cache = cuda().foreignContext((CudaDevice) device)
                .map(context -> new KernelCache(context, 0))
                .orElseGet(() -> cache((CudaDevice) device));
        return start(
                cache,
                job(capacity, device),
                tiling,
                (resources, passes) -> new TensorCoreBinding(resources, passes, capacity));
    }

    private <T> T start(KernelCache cache, Job capacity, Tiling tiling, BiFunction<Resources, Passes, T> owner) {
        var resources = new Resources(cache);
        try {
            return owner.apply(resources, new Passes(resources, families, capacity, tiling));
        } catch (RuntimeException | Error e) {
            resources.close();
            throw e;
        }
    }

    private KernelCache cache(CudaDevice device) {
        return caches.computeIfAbsent(device, _ -> new KernelCache(cuda().primaryContext(device), IDLE_KERNELS));
    }

    private Cuda cuda() {
        return found().cuda.orElseThrow(() -> new AttentionException(absence()));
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
            return new Found(Optional.of(cuda), devices, absence, false);
        } catch (AttentionException e) {
            boolean hasCard = !(e instanceof NoDriverException missing) || missing.hasCard();
            return new Found(Optional.empty(), List.of(), e.getMessage(), hasCard);
        }
    }

    private static Job job(Problem problem, Device device) {
        return Job.of(problem, (CudaDevice) device);
    }
}
