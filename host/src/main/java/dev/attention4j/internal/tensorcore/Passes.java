package dev.attention4j.internal.tensorcore;

import dev.attention4j.AttentionException;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.cuda.Context;
import dev.attention4j.internal.engine.Occupancy;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.problem.Storage;
import dev.attention4j.kernels.attention.Operand;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The summary pass, forward and backward over tensors that are on the device, with the scratch memory for one capacity.
 * Pointing at a problem does all the thinking, so that a pass only enqueues.
 */
final class Passes {
    /** A launch whose kernel is loaded. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared, and never changed.
    record Ready(Context.Function function, int blocks, byte[] parameters) {
        void enqueue(long stream) {
            if (blocks > 0) {
                function.launch(blocks, parameters, stream);
            }
        }
    }

    private final Resources resources;
    private final Families families;
    private final Job capacity;
    private final Tiling planned;
    private final long partialRows;
    private final Map<Operand, Buffer> scratch = new EnumMap<>(Operand.class);
    private final Tables tables;
    private final Map<Set<Gradient>, List<Ready>> backward = new HashMap<>();

    private Job job;
    private Launches launches;
    private Tiling tiling;
    private List<Ready> summarize = List.of();
    private List<Ready> forward = List.of();

    Passes(Resources resources, Families families, Job capacity, Tiling planned) {
        this.resources = resources;
        this.families = families;
        this.capacity = capacity;
        this.planned = planned;
        this.partialRows = Scratch.partialRows(capacity, planned);
        Scratch.sizes(capacity, planned).forEach((operand, size) -> scratch.put(operand, size.allocate(resources)));
        resources.context().clear(scratch.get(Operand.TICKETS).address(), Integer.BYTES, resources.stream());
        resources.synchronize();
        this.tables = new Tables(scratch);
    }

    Tables tables() {
        return tables;
    }

    /** Makes a problem the current one and loads its kernels. Its {@link #tables} are left to the caller. */
    void point(Problem problem, Map<Slot, Tensor> outputs, Alignment alignment) {
        boolean cache = problem.storage() == Storage.PACKED_PAGED;
        job = Job.of(problem, capacity.device(), alignment, cache ? Job.hasFewQueries(problem) : capacity.fewQueries());
        Families.Choice choice = choose();
        tiling = choice.tiling();
        launches = new Launches(job, tensors(outputs), tiling.splits());
        summarize = problem.has(Slot.MASK) ? load(List.of(launches.summarize(alignment))) : List.of();
        Launch attend = launches.attend(choice);
        forward = load(partialRows > 0 ? List.of(attend, launches.merge(tiling.splits())) : List.of(attend));
        backward.clear();
        if (!problem.gradients().isEmpty()) {
            backwardFor(problem.gradients());
        }
    }

    void summarizeMask(long stream) {
        enqueue(summarize, stream);
    }

    void forward(long stream) {
        enqueue(forward, stream);
    }

    void backward(Set<Gradient> wanted, long stream) {
        List<Ready> kernels = backwardFor(wanted);
        if (Scratch.isAtomic(capacity, wanted)) {
            long bytes = Scratch.querySums(job.problem()).elements() * Float.BYTES;
            resources.context().clear(scratch.get(Operand.QUERY_SUMS).address(), bytes, stream);
        }
        enqueue(kernels, stream);
    }

    Occupancy occupancy() {
        Context.Function attend = forward.getFirst().function();
        double threads = attend.residentBlocks() * tiling.threads();
        return new Occupancy(attend.registers(), threads / capacity.device().residentThreads());
    }

    Ready load(Launch launch) {
        if (launch.blocks() > Integer.MAX_VALUE) {
            throw new AttentionException("a kernel may have 2^31 - 1 blocks, but would need " + launch.blocks()
                    + "; use larger tiles, fewer splits or a smaller batch");
        }
        byte[] parameters = TensorMaps.parameters(resources.context(), launch);
        return new Ready(resources.kernel(launch.recipe()), (int) launch.blocks(), parameters);
    }

    /** Keeps the planned tiles unless a cache decodes, and the splits unless they may adapt. */
    private Families.Choice choose() {
        boolean decodes = job.problem().storage() == Storage.PACKED_PAGED && job.fewQueries();
        Tiling shape = decodes ? families.choose(job).tiling() : planned;
        if (!Scratch.adaptsSplits(capacity)
                || job.problem().sequences().equals(capacity.problem().sequences())) {
            return families.choose(job, shape.withSplits(planned.splits()));
        }
        int best = families.choose(job.requesting(shape.withSplits(0))).tiling().splits();
        long room = partialRows / Math.max(1, Scratch.rows(job.problem()));
        return families.choose(job, shape.withSplits(Math.clamp(room, 1, best)));
    }

    private Map<Operand, Tensor> tensors(Map<Slot, Tensor> outputs) {
        Problem problem = job.problem();
        Map<Operand, Tensor> tensors = tables.views(problem);
        problem.inputs().forEach((slot, tensor) -> tensors.put(Job.operand(slot), tensor));
        outputs.forEach((slot, tensor) -> tensors.put(Job.operand(slot), tensor));
        Map.of(
                        Operand.TICKETS,
                        Scratch.tickets(),
                        Operand.STATISTICS,
                        Scratch.statistics(job),
                        Operand.RESIDUAL,
                        problem.like(Slot.RESIDUAL),
                        Operand.PARTIALS,
                        Scratch.partials(problem, tiling.splits()),
                        Operand.QUERY_SUMS,
                        Scratch.querySums(problem))
                .forEach((operand, shape) -> {
                    if (scratch.containsKey(operand)) {
                        tensors.put(operand, scratch.get(operand).view(shape));
                    }
                });
        return tensors;
    }

    private List<Ready> backwardFor(Set<Gradient> wanted) {
        return backward.computeIfAbsent(
                Set.copyOf(wanted), _ -> load(launches.backward(families, wanted, Scratch.isAtomic(capacity, wanted))));
    }

    private List<Ready> load(List<Launch> all) {
        return all.stream().map(this::load).toList();
    }

    private static void enqueue(List<Ready> kernels, long stream) {
        for (Ready kernel : kernels) {
            kernel.enqueue(stream);
        }
    }
}
