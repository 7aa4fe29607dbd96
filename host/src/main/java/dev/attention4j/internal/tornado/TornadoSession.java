package dev.attention4j.internal.tornado;

import dev.attention4j.Counters;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** The buffers and kernels of one capacity. Every step waits for the device, as TornadoVM's executions do. */
final class TornadoSession implements Session {
    private final HostArrays arrays;
    private final Runnable onClose;
    /** Forward at the capacity; before it, for a cache, forward with buffers for one query a sequence. */
    private final List<ForwardPasses> forwards = new ArrayList<>();

    private final BackwardPasses backward;
    private final Optional<MaskFeed> maskFeed;
    private final Optional<CacheWriter> cache;
    private final Program program;
    private Problem problem;
    private ForwardPasses forward;
    private SummaryLayout summary = SummaryLayout.NONE;

    /** Allocates the buffers. The session owns {@code arrays} once this returns. */
    private TornadoSession(Problem capacity, TornadoCard card, Tiling tiling, HostArrays arrays, Runnable onClose) {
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
        backward = new BackwardPasses(capacity, tilings.forBackward(tiling), buffers, arrays);
        maskFeed = Optional.ofNullable(capacity.tensor(Slot.MASK))
                .map(mask -> new MaskFeed(mask, card, buffers.summary, arrays));
        cache = tilings.isCache() ? Optional.of(new CacheWriter(capacity, buffers, arrays)) : Optional.empty();

        List<KernelPass> passes = Stream.concat(
                        forwards.stream().flatMap(each -> each.passes.stream()),
                        backward.passes(capacity.gradients()).stream())
                .toList();
        problem = capacity.withSequences(Collections.nCopies(capacity.batch(), new Sequence(0, 0, 0, 0, 0)));
        passes.forEach(pass -> pass.prepare(problem, summary));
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
                plan.addScratch(Buffers.footprint(capacity)), capacity, tilings.forBackward(tiling));
        for (ForwardPlan small : plan.forSmallSteps().stream().toList()) {
            footprint = Buffers.addByQuery(small.addScratch(footprint), small.capacity());
        }
        if (capacity.has(Slot.MASK)) {
            footprint = footprint.plus(MaskFeed.bytes(capacity.tensor(Slot.MASK), card), Byte.BYTES);
        }
        return tilings.isCache() ? CacheWriter.addScratch(footprint, capacity) : footprint;
    }

    /** Compiles every kernel, and closes the session if one fails. */
    TornadoSession compiled() {
        try {
            program.warmUp();
            return this;
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /** Compiles forward, and returns the code that TornadoVM wrote for it. */
    String source() {
        return forward.passes.stream().map(pass -> program.print(pass.step())).collect(Collectors.joining());
    }

    @Override
    public void upload(Problem given, Set<Slot> inputs) {
        problem = given;
        if (inputs.contains(Slot.Q)) {
            forward = forwards.stream()
                    .filter(each -> each.plan.takes(given))
                    .findFirst()
                    .orElseThrow();
        }
        Set<TornadoNativeArray> changed = new LinkedHashSet<>();
        for (Slot slot : inputs) {
            if (slot == Slot.MASK && given.has(Slot.MASK)) {
                Tensor mask = given.tensor(Slot.MASK);
                summary = mask.elements() == 0
                        ? SummaryLayout.NONE
                        : maskFeed.orElseThrow().summarize(mask, program);
            } else {
                forward.buffers.fill(slot, given);
                changed.add(forward.buffers.array(slot));
                summary = slot == Slot.MASK ? SummaryLayout.of(given.summary().orElseThrow()) : summary;
            }
        }
        changed.forEach(program::upload);
    }

    /** Has nothing left to do: a mask is summarised piece by piece as it arrives, and is never on the device whole. */
    @Override
    public void summarizeMask() {}

    @Override
    public void forward() {
        for (KernelPass pass : forward.passes) {
            if (pass.prepare(problem, summary)) {
                program.run(pass.step());
            }
        }
    }

    /** Runs passes that have no items too, since they write the zeros of dbias and dsinks. */
    @Override
    public void backward(Set<Gradient> wanted) {
        for (KernelPass pass : backward.passes(wanted)) {
            pass.prepare(problem, summary);
            program.run(pass.step());
        }
    }

    @Override
    public void synchronize() {}

    @Override
    public void download(Slot output, Tensor target) {
        program.download(forward.buffers.array(output));
        forward.buffers.drain(output, target);
    }

    @Override
    public void append(Tensor k, Tensor v, long[] rows) {
        program.run(cache.orElseThrow().append(k, v, rows));
    }

    @Override
    public void remap(Problem given, int[] entries) {
        problem = given;
        program.run(cache.orElseThrow().remap(given.tensor(Slot.PAGE_TABLE), entries));
    }

    @Override
    public void copyPage(int from, int to, int rows) {
        program.run(cache.orElseThrow().copyPage(from, to, rows));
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

    private List<Program.Resident> residents(Problem capacity) {
        Set<Slot> uploaded = EnumSet.copyOf(capacity.inputs().keySet());
        uploaded.remove(Slot.MASK);
        capacity.rule().ifPresent(_ -> uploaded.add(Slot.MASK));
        Set<TornadoNativeArray> inputs = forwards.stream()
                .flatMap(each -> uploaded.stream().map(each.buffers::array))
                .collect(Collectors.toSet());
        return forwards.stream()
                .flatMap(each -> Stream.concat(each.buffers.arrays(), each.scratch.stream()))
                .distinct()
                .map(array -> new Program.Resident(array, inputs.contains(array)))
                .toList();
    }
}
