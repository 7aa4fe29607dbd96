package dev.attention4j.internal.plan;

import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.RefusalException;
import dev.attention4j.Tensor;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A problem on a caller's own device memory, in the CUDA context that was current when it was bound, or else the card's
 * primary one. Pointing does all the thinking and sending, so that a pass only enqueues, on any stream.
 */
public final class Bound implements AutoCloseable {
    private final Target target;
    private final Optional<Place> foreign;
    private final Place place;
    private final Lane lane;
    /** Copies of the inputs that lie on the host, as the card has them. */
    private final Map<Slot, Tensor> sent = new EnumMap<>(Slot.class);

    private Optional<Problem> current = Optional.empty();
    private Map<Slot, Tensor> results = Map.of();
    private WorkQueue last;

    public Bound(Route route) {
        target = route.target();
        if (!target.place().device().isGpu()) {
            throw new RefusalException(
                    route.engine(), List.of("only tensor-core takes device pointers; use Attention.prepare"));
        }
        foreign = target.backend().foreignPlace(route.device());
        place = foreign.orElseGet(target::place);
        last = place.defaultQueue();
        try {
            lane = target.open(route.problem().withoutElements(), Optional.of(place.sideQueue()));
        } catch (RuntimeException | Error e) {
            foreign.ifPresent(Place::close);
            throw e;
        }
        route.problem().inputs().forEach((slot, tensor) -> {
            if (!slot.isLarge()) {
                lane.session().store().buffer(slot, tensor);
            }
        });
    }

    /** Points at a problem within the capacity. It waits for the card only if something on the host has changed. */
    public void point(Problem problem, Map<Slot, Tensor> outputs) {
        Map<Slot, Tensor> onHost = new EnumMap<>(problem.inputs());
        onHost.values().removeIf(Tensors::isOnCard);
        onHost.replaceAll((_, tensor) -> onHeap(tensor));
        boolean changes = current.isEmpty()
                || !current.get().sequences().equals(problem.sequences())
                || !current.get().rule().equals(problem.rule())
                || current.get().hasLengthsOnDevice() != problem.hasLengthsOnDevice()
                || !onHost.keySet().stream().allMatch(slot -> isSent(slot, onHost.get(slot)));
        Map<Slot, Tensor> inputs = new EnumMap<>(problem.inputs());
        if (changes && current.isPresent()) {
            // Kernels on any of the caller's streams may be reading the old tables.
            place.synchronize();
        }
        onHost.forEach((slot, copy) ->
                inputs.put(slot, changes ? copy : current.orElseThrow().tensor(slot)));
        current = Optional.empty();
        Problem placed = lane.place(target.tiled(problem).withInputs(inputs));
        results = lane.results(placed, outputs);
        lane.session().prepare(Pass.of(placed), placed, results);
        lane.queue().synchronize();
        sent.clear();
        sent.putAll(onHost);
        current = Optional.of(placed);
    }

    /** Follows the tensors on the card to addresses that are aligned alike. It neither waits nor allocates. */
    public void move(Problem problem, Map<Slot, Tensor> outputs) {
        Map<Slot, Tensor> inputs = new EnumMap<>(current.orElseThrow().inputs());
        inputs.replaceAll((slot, placed) -> Tensors.isOnCard(problem.tensor(slot)) ? problem.tensor(slot) : placed);
        current = current.map(placed -> placed.withInputs(inputs));
        results = lane.results(current.orElseThrow(), outputs);
    }

    public boolean isCapturing(long stream) {
        return place.wrap(stream).isCapturing();
    }

    public void enqueue(Set<Pass> passes, long stream) {
        requireState(current.isPresent(), "the last rebind failed; rebind again");
        last = last.handle() == stream ? last : place.wrap(stream);
        lane.session().enqueue(passes, current.orElseThrow(), results, last);
    }

    /** Waits for the caller's streams, whose kernels may still use the scratch memory. */
    @Override
    public void close() {
        place.afterAllWork(lane::close);
        foreign.ifPresent(Place::close);
    }

    private boolean isSent(Slot slot, Tensor copy) {
        return sent.containsKey(slot)
                && Tensors.areAlike(sent.get(slot), copy)
                && sent.get(slot).memory().mismatch(copy.memory()) < 0;
    }

    private static Tensor onHeap(Tensor tensor) {
        int words = Math.toIntExact(Math.ceilDiv(Tensors.bytes(tensor), Integer.BYTES));
        Tensor copy = Tensor.wrap(tensor.type(), MemorySegment.ofArray(new int[words]), tensor.shape());
        copy.copyFrom(tensor);
        return copy;
    }
}
