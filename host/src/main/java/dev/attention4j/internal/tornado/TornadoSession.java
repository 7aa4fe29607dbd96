package dev.attention4j.internal.tornado;

import dev.attention4j.Counters;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.engine.RowCopy;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.engine.Store;
import dev.attention4j.internal.events.Trace;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Margins;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.tornado.LaunchBlock;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/**
 * The buffers and kernels of one capacity. Kernels are compiled for their buffers, so every operand must lie in those, and
 * the session is its own store. Every step waits for the device, as TornadoVM's executions do.
 */
final class TornadoSession implements Session, Store {
    /** Whole buffers are sent, so a session that is much larger than a problem is no bargain. */
    private static final int MOST_EXCESS = 4;

    private static final long SMALL_BYTES = 1 << 20;

    private final Problem capacity;
    private final TornadoCard card;
    private final Tiling tiling;
    private final long bytes;
    private final HostArrays arrays;
    private final Runnable onClose;
    /** Forward at the capacity; before it, for a cache, forward with buffers for one query a sequence. */
    private final List<ForwardPasses> forwards = new ArrayList<>();

    private final BackwardPasses backward;
    private final Optional<MaskFeed> maskFeed;
    private final Optional<CacheWriter> cache;
    private final Program program;
    private boolean compiled;
    private Optional<MaskSummary> sent = Optional.empty();
    private ForwardPasses forward;
    private SummaryLayout summary = SummaryLayout.NONE;

    /** Allocates the buffers. The session owns {@code arrays} once this returns. */
    private TornadoSession(Problem capacity, TornadoCard card, Tiling tiling, HostArrays arrays, Runnable onClose) {
        this.capacity = capacity.withoutElements();
        this.card = card;
        this.tiling = tiling;
        this.bytes = footprint(capacity, card, tiling).bytes();
        this.arrays = arrays;
        this.onClose = onClose;
        TornadoTilings tilings = new TornadoTilings(capacity, card);
        Buffers buffers = new Buffers(capacity, card, arrays, Map.of());
        ForwardPlan plan = ForwardPlan.of(capacity, card, tiling);
        plan.forSmallSteps()
                .ifPresent(small ->
                        forwards.add(new ForwardPasses(small, new Buffers(buffers, small.capacity(), arrays), arrays)));
        forward = new ForwardPasses(plan, buffers, arrays);
        forwards.add(forward);
        Set<Gradient> gradients = capacity.has(Slot.DOUT) ? capacity.gradients() : Set.of();
        backward = new BackwardPasses(
                capacity.withGradients(gradients), card, tilings.forBackward(tiling), buffers, arrays);
        maskFeed = Optional.ofNullable(capacity.tensor(Slot.MASK))
                .map(mask -> new MaskFeed(mask, card, buffers.summary, arrays));
        cache = tilings.isCache() ? Optional.of(new CacheWriter(capacity, buffers, arrays)) : Optional.empty();

        List<KernelPass> passes = Stream.concat(
                        forwards.stream().flatMap(each -> each.passes.stream()), backward.passes(gradients).stream())
                .toList();
        Problem idle = capacity.withSequences(Collections.nCopies(capacity.batch(), new Sequence(0, 0, 0, 0, 0)));
        passes.forEach(pass -> pass.prepare(idle, summary));
        List<Step> steps = Stream.of(
                        passes.stream().map(KernelPass::step),
                        maskFeed.stream().map(feed -> feed.step),
                        cache.stream().flatMap(CacheWriter::steps))
                .flatMap(Function.identity())
                .toList();
        program = new Program(card, arrays, residents(capacity), steps);
    }

    /** Opens a session whose kernels are not compiled yet. {@code onClose} runs when it closes, or fails to open. */
    static TornadoSession allocate(Problem capacity, TornadoCard card, Tiling tiling, Runnable onClose) {
        HostArrays arrays = HostArrays.closeable();
        try {
            return new TornadoSession(capacity, card, tiling, arrays, onClose);
        } catch (RuntimeException e) {
            arrays.close();
            onClose.run();
            throw e;
        }
    }

    static Footprint footprint(Problem capacity, TornadoCard card, Tiling tiling) {
        TornadoTilings tilings = new TornadoTilings(capacity, card);
        ForwardPlan plan = ForwardPlan.of(capacity, card, tiling);
        Footprint footprint = BackwardPasses.addScratch(
                plan.addScratch(Buffers.footprint(capacity)), capacity, card, tilings.forBackward(tiling));
        for (ForwardPlan small : plan.forSmallSteps().stream().toList()) {
            footprint = Buffers.addByQuery(small.addScratch(footprint), small.capacity());
        }
        if (capacity.has(Slot.MASK)) {
            footprint = footprint.plus(MaskFeed.bytes(capacity.tensor(Slot.MASK), card), Byte.BYTES);
        }
        return tilings.isCache() ? CacheWriter.addScratch(footprint, capacity) : footprint;
    }

    /** Compiles forward, and returns the code that TornadoVM wrote for it. */
    String source() {
        return forward.passes.stream().map(pass -> program.print(pass.step())).collect(Collectors.joining());
    }

    /** The first call compiles every kernel, and must come before any upload. */
    @Override
    public void prepare(Set<Pass> passes, Problem problem, Map<Slot, Tensor> results) {
        if (!compiled) {
            program.warmUp();
            compiled = true;
        } else {
            sendSummary(problem);
        }
    }

    /** A dense mask needs no pass: it is summarised piece by piece as it is uploaded, and never lies here whole. */
    @Override
    public void enqueue(Set<Pass> passes, Problem problem, Map<Slot, Tensor> results, WorkQueue queue) {
        run(passes, problem);
    }

    void run(Set<Pass> passes, Problem problem) {
        Trace trace = Trace.running();
        sendSummary(problem);
        forward.buffers.fillFactors(problem).forEach(program::upload);
        if (passes.contains(Pass.FORWARD)) {
            for (KernelPass pass : forward.passes) {
                if (pass.prepare(problem, summary)) {
                    program.run(from(problem.tensor(Slot.K), pass.step()));
                }
            }
        }
        // Passes that have no items run too, since they write the zeros of dbias, dsinks and dtables.
        for (KernelPass pass : backward.passes(passes.contains(Pass.BACKWARD) ? problem.gradients() : Set.of())) {
            pass.prepare(problem, summary);
            program.run(pass.step());
        }
        trace.ran(card, passes, problem);
    }

    @Override
    public SequencedMap<String, Double> profile(
            Set<Pass> passes, Problem problem, Map<Slot, Tensor> results, WorkQueue queue) {
        return program.profile(() -> enqueue(passes, problem, results, queue));
    }

    @Override
    public Store store() {
        return this;
    }

    @Override
    public boolean adopt(Problem problem) {
        return forward.buffers.variant.equals(KernelVariant.of(problem, card))
                && capacity.settings().backward().equals(problem.settings().backward())
                && capacity.gradients().equals(problem.gradients())
                && capacity.settings().requested().equals(problem.settings().requested())
                && Capacity.excess(problem, capacity).isEmpty()
                && SummaryLayout.ints(problem) <= SummaryLayout.ints(capacity)
                && bytes
                        <= SMALL_BYTES
                                + MOST_EXCESS * footprint(problem, card, tiling).bytes();
    }

    @Override
    public long bytes() {
        return bytes;
    }

    @Override
    public boolean takes(Tensor tensor) {
        return tensor.location() == Tensor.Location.NONE;
    }

    @Override
    public Tensor buffer(Slot slot, Tensor like) {
        return Tensors.placeholder(like);
    }

    @Override
    public Problem upload(Problem given, Set<Slot> inputs) {
        if (inputs.contains(Slot.Q)) {
            forward = forwards.stream()
                    .filter(each -> each.plan.takes(given))
                    .findFirst()
                    .orElseThrow();
        }
        Set<TornadoNativeArray> changed = new LinkedHashSet<>();
        Problem placed = given;
        for (Slot slot : inputs) {
            Tensor tensor = Tensors.onHost(given.tensor(slot));
            if (slot == Slot.MASK) {
                summary = tensor.elements() == 0
                        ? SummaryLayout.NONE
                        : maskFeed.orElseThrow().summarize(tensor, program);
            } else if (slot != Slot.OUT || !given.has(Slot.UNROUNDED)) {
                forward.buffers.fill(slot, given.with(slot, tensor));
                changed.add(forward.buffers.array(slot));
            }
            placed = placed.with(slot, buffer(slot, tensor));
        }
        changed.forEach(program::upload);
        return placed;
    }

    @Override
    public void download(Problem problem, Map<Slot, Tensor> targets) {
        targets.keySet().stream().map(forward.buffers::array).distinct().forEach(program::download);
        targets.forEach((slot, target) -> {
            Tensor onHost = Tensors.isOnCard(target) ? Tensor.allocate(target.type(), target.shape()) : target;
            forward.buffers.drain(slot, onHost);
            Margins.fill(problem, slot, onHost);
            if (Tensors.isOnCard(target)) {
                target.copyFrom(onHost);
            }
        });
    }

    @Override
    public void append(Map<Slot, Transfer> tokens, Tensor rows) {
        Map<Slot, Tensor> sources = new EnumMap<>(Slot.class);
        tokens.forEach((slot, transfer) -> sources.put(slot, byHead(transfer)));
        long[] pairs = new long[(int) rows.elements()];
        Tensor.of(pairs, rows.shape()).copyFrom(rows);
        long[] places = new long[pairs.length / 2];
        Arrays.setAll(places, token -> pairs[2 * token] * capacity.pageSize() + pairs[2 * token + 1]);
        program.run(from(tokens.get(Slot.K).target(), cache.orElseThrow().append(sources, places)));
    }

    @Override
    public void remap(Tensor table, int[] entries) {
        program.run(cache.orElseThrow().remap(table, entries));
    }

    @Override
    public void copyRows(Set<Slot> slots, RowCopy copy, int layers) {
        long pages = capacity.tensor(Slot.K).size(0);
        for (long first = 0; first < pages; first += pages / layers) {
            program.run(cache.orElseThrow().copyRows(slots, copy, first));
        }
    }

    @Override
    public Counters counters() {
        return program.counters();
    }

    @Override
    public void close() {
        try (arrays) {
            program.close();
        } finally {
            onClose.run();
        }
    }

    private void sendSummary(Problem problem) {
        if (problem.rule().isPresent() && !problem.summary().equals(sent)) {
            sent = Optional.empty();
            forward.buffers.fill(Slot.MASK, problem);
            program.upload(forward.buffers.array(Slot.MASK));
            summary = SummaryLayout.of(problem.summary().orElseThrow());
            sent = problem.summary();
        }
    }

    /** Points a step at one layer of a cache, whose pages are a slice of the placeholder for all. */
    private static Step from(Tensor pages, Step step) {
        long pageBytes = Tensors.bytes(pages) / pages.size(0);
        step.launch().set(LaunchBlock.FIRST_PAGE, (int) (pages.origin() / pageBytes));
        return step;
    }

    private static Tensor byHead(Transfer tokens) {
        return Tensors.onHost(tokens.source()).transpose(0, 1).insertAxis(0);
    }

    private List<Program.Resident> residents(Problem capacity) {
        Set<Slot> uploaded = EnumSet.copyOf(capacity.inputs().keySet());
        uploaded.remove(Slot.MASK);
        // The sinks share their array with the scale, and the int tables theirs with the arguments.
        uploaded.add(Slot.SINKS);
        capacity.scoring().ifPresent(_ -> uploaded.add(Slot.INT_TABLES));
        capacity.rule().ifPresent(_ -> uploaded.add(Slot.MASK));
        Set<TornadoNativeArray> inputs = forwards.stream()
                .flatMap(each -> uploaded.stream().map(each.buffers::array))
                .collect(Collectors.toSet());
        return Stream.concat(
                        forwards.stream().flatMap(each -> Stream.concat(each.buffers.arrays(), each.scratch.stream())),
                        backward.scratch.stream())
                .distinct()
                .map(array -> new Program.Resident(array, inputs.contains(array)))
                .toList();
    }
}
