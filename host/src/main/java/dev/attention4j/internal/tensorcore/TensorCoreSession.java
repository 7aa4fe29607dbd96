package dev.attention4j.internal.tensorcore;

import dev.attention4j.Counters;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.base.Recent;
import dev.attention4j.internal.card.CardQueue;
import dev.attention4j.internal.cuda.Context;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.engine.Occupancy;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.engine.QueueStore;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.engine.Signature;
import dev.attention4j.internal.engine.Store;
import dev.attention4j.internal.events.Trace;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Sequences;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.problem.Storage;
import dev.attention4j.kernels.attention.Operand;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The primitive on a card. It remembers the launches of its last problems, which a loop then only enqueues again. */
final class TensorCoreSession implements Session {
    /** Padded rows let every head size and length use wide accesses. */
    static final QueueStore.Padding PADDING = (slot, like) -> {
        int granule = switch (slot) {
            case Q, K, V, OUT, DOUT, TOTAL_OUT, RESIDUAL, DQ, DK, DV ->
                Alignment.WIDEST / Math.min(Short.BYTES, like.type().bytes());
            case MASK -> like.size(3) > 1 ? Alignment.WIDEST : 1;
            case BIAS -> like.size(3) > 1 ? Alignment.WIDEST / Short.BYTES : 1;
            default -> 1;
        };
        return Math.ceilDiv(like.size(3), granule) * granule;
    };

    /** Enough for every layer of a deep model, forward and backward. */
    private static final int REMEMBERED = 256;

    private static final int MOST_KERNELS = 64;

    private final CardQueue queue;
    private final Families families;
    private final Tiling planned;
    private final QueueStore store;
    private final ScratchMemory scratch;
    private final Tables tables;
    private final LoadedKernels kernels;
    private final Recent<Signature, List<Ready>> remembered = new Recent<>(REMEMBERED);
    /** Empty once the session takes any problem, each as its own capacity. */
    private Optional<Job> capacity;

    private Supplier<Optional<Occupancy>> occupancy = Optional::empty;

    TensorCoreSession(CardQueue queue, Families families, Job capacity, Tiling planned) {
        this.queue = queue;
        this.families = families;
        this.capacity = Optional.of(capacity);
        this.planned = planned;
        store = new QueueStore(queue, PADDING);
        scratch = new ScratchMemory(queue);
        tables = new Tables(scratch, queue);
        kernels = new LoadedKernels(queue.place());
    }

    static Map<Operand, Tensor> scratchSizes(Job capacity, Tiling planned) {
        Map<Operand, Tensor> sizes = Scratch.sizes(capacity, planned);
        sizes.putAll(Tables.sizes(capacity.problem()));
        return sizes;
    }

    @Override
    public void enqueue(Set<Pass> passes, Problem problem, Map<Slot, Tensor> results, WorkQueue on) {
        Trace trace = Trace.running();
        List<Ready> work = work(passes, problem, results);
        List<Tensor> used = new ArrayList<>(problem.inputs().values());
        used.addAll(results.values());
        used.add(scratch.words(Operand.TICKETS));
        on.using(used, () -> {
            on.flush();
            work.forEach(ready -> ready.enqueue(on.handle()));
        });
        trace.ran(queue.place().device(), passes, problem);
    }

    /** A call ahead of the timed one keeps the card busy while the host enqueues that. */
    @Override
    public SequencedMap<String, Double> profile(
            Set<Pass> passes, Problem problem, Map<Slot, Tensor> results, WorkQueue on) {
        List<Ready> work = work(passes, problem, results).stream()
                .filter(ready -> !ready.equals(Ready.NOTHING))
                .toList();
        List<Runnable> steps = new ArrayList<>(List.of(() -> enqueue(passes, problem, results, on)));
        work.forEach(ready -> steps.add(() -> ready.enqueue(on.handle())));
        double[] milliseconds = queue.place().context().time(steps, on.handle());
        SequencedMap<String, Double> times = new LinkedHashMap<>();
        for (int n = 0; n < work.size(); n++) {
            times.merge(work.get(n).name(), milliseconds[n + 1], Double::sum);
        }
        return times;
    }

    @Override
    public void prepare(Set<Pass> passes, Problem problem, Map<Slot, Tensor> results) {
        work(passes, problem, results);
    }

    @Override
    public Store store() {
        return store;
    }

    @Override
    public boolean adopt(Problem problem) {
        capacity = Optional.empty();
        return kernels.count() < MOST_KERNELS;
    }

    @Override
    public long bytes() {
        return store.bytes() + scratch.bytes();
    }

    @Override
    public Counters counters() {
        return store.counters().plus(new Counters(kernels.count(), scratch.allocations(), tables.uploaded(), 0));
    }

    @Override
    public Optional<Occupancy> occupancy() {
        return occupancy.get();
    }

    @Override
    public void close() {
        queue.afterItsWork(() -> {
            store.close();
            scratch.close();
            kernels.release();
        });
    }

    private List<Ready> work(Set<Pass> passes, Problem problem, Map<Slot, Tensor> results) {
        if (!tables.hasSummaryOf(problem)) {
            remembered.clear();
        }
        Problem rounded = rounded(problem);
        Signature signature = Signature.ofOperands(rounded, results, passes);
        List<Ready> work = remembered.find(signature).orElse(null);
        if (work == null) {
            work = workOut(passes, rounded, results);
            remembered.put(signature, work);
        }
        tables.update(problem);
        return work;
    }

    private List<Ready> workOut(Set<Pass> wanted, Problem problem, Map<Slot, Tensor> results) {
        CudaDevice device = queue.place().device();
        Job largest = capacity.orElseGet(() -> Job.of(problem, device, planned));
        Map<Slot, Tensor> foreign = foreign(problem.inputs());
        foreign.keySet().removeIf(slot -> !problem.stores(slot));
        foreign.putAll(foreign(results));
        var repacking = new Repacking(largest, foreign);
        Map<Operand, Tensor> sizes = scratchSizes(largest, planned);
        sizes.putAll(repacking.sizes());
        Set<Operand> moved = scratch.reserve(sizes);
        if (!moved.isEmpty()) {
            remembered.clear();
            tables.moved(moved);
        }
        repacking.place(scratch);
        Alignment alignment = Alignment.ofBuffers(largest.problem()).narrowedTo(repacking.others(foreign));
        Job job = largest.within(repacking.in(problem), alignment);
        boolean trusted =
                !problem.storage().pagedKeys() || store.owns(Slot.PAGE_TABLE, problem.tensor(Slot.PAGE_TABLE));
        var passes = new Passes(
                new Passes.Setup(families, largest, planned),
                job,
                repacking.in(results),
                tables.views(problem, trusted),
                scratch);
        List<Ready> work = new ArrayList<>();
        Consumer<List<Launch>> add = launches -> launches.forEach(launch -> work.add(kernels.ready(launch)));
        if (wanted.contains(Pass.LENGTHS)) {
            work.addAll(tables.reading(problem, trusted, kernels));
        }
        if (wanted.contains(Pass.MASK)) {
            add.accept(passes.summarize(alignment));
        }
        if (wanted.contains(Pass.FORWARD)) {
            add.accept(repacking.aroundForward(passes.forward()));
            occupancy = occupancyOf(kernels.function(passes.attend().recipe()), passes.threads(), device);
        }
        // Nothing is wanted, or saved, if only tables were asked for and none is trained.
        if (wanted.contains(Pass.BACKWARD) && !problem.gradients().isEmpty()) {
            passes.sums().forEach(sums -> work.add(clearing(sums.origin(), Tensors.bytes(sums))));
            add.accept(repacking.aroundBackward(passes.backward()));
        }
        return work;
    }

    /** Returns those of the tensors that lie in the caller's memory, and so may be badly aligned. */
    private Map<Slot, Tensor> foreign(Map<Slot, Tensor> tensors) {
        Map<Slot, Tensor> foreign = new EnumMap<>(tensors);
        foreign.entrySet()
                .removeIf(entry -> !Tensors.isOnCard(entry.getValue()) || store.owns(entry.getKey(), entry.getValue()));
        return foreign;
    }

    private Ready clearing(long address, long bytes) {
        return stream -> queue.place().context().clear(address, bytes, stream);
    }

    private static Supplier<Optional<Occupancy>> occupancyOf(Context.Function attend, int threads, CudaDevice device) {
        return () -> Optional.of(new Occupancy(
                attend.registers(), (double) attend.residentBlocks() * threads / device.residentThreads()));
    }

    /** Rounds up the lengths in a cache, which choose only the splits, so that many steps share their launches. */
    private static Problem rounded(Problem problem) {
        boolean scoresHaveLengths = problem.isMasked() || problem.has(Slot.BIAS);
        if (problem.storage() != Storage.PACKED_PAGED || problem.hasLengthsOnDevice() || scoresHaveLengths) {
            return problem;
        }
        List<Sequence> sequences = new ArrayList<>(problem.batch());
        for (Sequence sequence : problem.sequences()) {
            long keys = Math.min(Sequences.roundedUp(sequence.keyLength()), problem.keyCapacity());
            long offset = sequence.offset() + (sequence.follows() ? keys - sequence.keyLength() : 0);
            sequences.add(new Sequence(sequence.queryStart(), sequence.queryLength(), 0, keys, offset));
        }
        return problem.withSequences(sequences);
    }
}
