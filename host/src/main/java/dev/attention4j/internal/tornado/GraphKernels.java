package dev.attention4j.internal.tornado;

import dev.attention4j.Engine;
import dev.attention4j.RefusalException;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** The engine's kernels in a caller's task graph. */
public final class GraphKernels implements GraphPart {
    private final GraphSite site;
    private final Problem capacity;
    private final Map<Slot, ArrayTensor> given;
    private final Buffers buffers;
    private final ForwardPasses forward;
    private final List<KernelPass> backward;

    /** @param given the tensors of the queries and the keys, of which only K and V may have 16 bits */
    public GraphKernels(
            Problem problem, TornadoCard card, Tiling tiling, Map<Slot, ArrayTensor> given, GraphSite site) {
        this.site = site;
        this.given = given;
        capacity = Capacity.of(problem);
        HostArrays own = HostArrays.collected();
        buffers = new Buffers(capacity, card, own, given);
        forward = new ForwardPasses(ForwardPlan.of(capacity, card, tiling), buffers, own);
        backward = new BackwardPasses(
                        capacity, card, new TornadoTilings(capacity, card).forBackward(tiling), buffers, own)
                .passes(capacity.gradients());
        update(problem);
    }

    /**
     * Returns the tiling of a capacity, whose kernels have proved themselves.
     *
     * @throws RefusalException if the engine cannot run it
     */
    public static Tiling plan(Backend backend, Problem capacity, TornadoCard card) {
        List<String> reasons = Installation.isStarted() && backend.devices().isEmpty()
                ? List.of(backend.absence())
                : backend.refusals(capacity, card);
        if (!reasons.isEmpty()) {
            throw new RefusalException(Engine.TORNADO, reasons);
        }
        Tiling tiling = backend.tiling(capacity, card);
        backend.requireProof(capacity, card, tiling);
        return tiling;
    }

    @Override
    public Engine engine() {
        return Engine.TORNADO;
    }

    @Override
    public void addForward() {
        Stream<Slot> arguments =
                capacity.scoring().stream().flatMap(_ -> Stream.of(Slot.FLOAT_TABLES, Slot.INT_TABLES));
        List<TornadoNativeArray> sent = Stream.concat(onHost(capacity).stream(), arguments)
                .map(buffers::array)
                .distinct()
                .toList();
        List<TornadoNativeArray> others =
                given.values().stream().map(ArrayTensor::array).toList();
        site.keep(Stream.concat(buffers.arrays(), forward.scratch.stream())
                .filter(array -> !others.contains(array) && !sent.contains(array))
                .toArray(TornadoNativeArray[]::new));
        site.send(sent.toArray(TornadoNativeArray[]::new));
        forward.passes.forEach(pass -> site.add(pass.step()));
    }

    /** The kernels write only the keys within a sequence, so the gradients of the others are cleared first. */
    @Override
    public void addBackward() {
        var helpers = new GraphHelpers(site);
        Stream.of(Slot.DK, Slot.DV).forEach(slot -> helpers.clear(slot, given.get(slot)));
        backward.forEach(pass -> site.add(pass.step()));
    }

    @Override
    public void update(Problem problem) {
        onHost(problem).forEach(slot -> buffers.fill(slot, problem));
        buffers.fillFactors(problem);
        SummaryLayout summary = problem.summary().map(SummaryLayout::of).orElse(SummaryLayout.NONE);
        Stream.concat(forward.passes.stream(), backward.stream())
                .forEach(pass -> pass.prepareWithin(capacity, problem, summary));
    }

    private Set<Slot> onHost(Problem problem) {
        Set<Slot> slots = problem.inputSlots();
        slots.removeAll(given.keySet());
        return slots;
    }
}
