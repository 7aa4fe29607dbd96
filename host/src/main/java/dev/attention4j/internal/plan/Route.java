package dev.attention4j.internal.plan;

import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.Coverage;
import dev.attention4j.DataType;
import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Plan;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.HostPlace;
import dev.attention4j.internal.engine.HostSession;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Margins;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/** A plan, with the means to carry it out. */
public final class Route implements Plan {
    private final Problem problem;
    private final Target target;
    private final List<Chunk> chunks;
    private final Map<Engine, List<String>> passedOver;
    private final LanePool pool;
    private TileMap tiles;

    Route(Problem problem, Target target, List<Chunk> chunks, Map<Engine, List<String>> passedOver, LanePool pool) {
        this.problem = target.tiled(problem);
        this.target = target;
        this.chunks = chunks;
        this.passedOver = passedOver;
        this.pool = pool;
    }

    /** Returns the route of a like problem on the same target. */
    Route forProblem(Problem other) {
        return new Route(other, target, Chunker.split(target.tiled(other), target), passedOver, pool);
    }

    public Problem problem() {
        return problem;
    }

    public Target target() {
        return target;
    }

    /** Runs the problem into some of its outputs, and waits. They may overlap the inputs, and lie anywhere. */
    public void run(Map<Slot, Tensor> outputs) {
        boolean overlaps = overlapsAnInput(outputs);
        boolean onCard = target.device().isGpu() && target.place().device().isGpu() && !problem.isEmpty();
        List<Chunk> pieces = onCard && chunks.size() == 1 && !overlaps ? Pipeline.pieces(problem, outputs) : List.of();
        if (pieces.size() > 1) {
            Pipeline.run(pieces, outputs, target, pool);
        } else if (chunks.size() == 1 && (onCard || !overlaps)) {
            run(problem, outputs, Optional.empty());
            return;
        } else {
            runInChunks(outputs);
        }
        outputs.forEach((slot, tensor) -> Margins.fill(problem, slot, tensor));
    }

    /** Runs after a card's queue's earlier work. If all that is large lies on that card, this only enqueues. */
    public void run(Map<Slot, Tensor> outputs, WorkQueue queue) {
        if (!target.runsOn(queue, problem) || chunks.size() > 1) {
            requireState(
                    !queue.isCapturing(),
                    "a capture holds only work on the card, but this call runs as " + this
                            + (passedOver.isEmpty() ? "" : ", since it passed over " + passedOver));
            queue.synchronize();
            run(outputs);
            return;
        }
        Map<Slot, Tensor> written = new EnumMap<>(outputs);
        List<Allocation> between = new ArrayList<>();
        try {
            written.replaceAll((_, tensor) -> {
                if (!Tensors.isOnCard(tensor) || !problem.reads(tensor)) {
                    return tensor;
                }
                between.add(queue.allocate(Tensors.bytes(tensor)));
                return between.getLast().tensor(tensor.type(), tensor.shape());
            });
            if (queue.isCapturing()) {
                record(written, queue);
            } else {
                run(problem, written, Optional.of(queue));
            }
            written.forEach((slot, tensor) -> {
                if (!tensor.equals(outputs.get(slot))) {
                    queue.copy(List.of(new Transfer(tensor, outputs.get(slot))));
                }
            });
        } finally {
            between.forEach(Allocation::close);
        }
    }

    /** Keeps this problem, as a capacity, on its device; or on the host, if it needs chunks. */
    public ResidentCall open() {
        return open(Optional.empty());
    }

    /** The same, on a caller's queue if that is on the device. */
    public ResidentCall open(Optional<WorkQueue> stream) {
        Lane lane = chunks.size() == 1
                ? target.open(problem, stream.filter(queue -> target.runsOn(queue, problem)))
                : new Lane(
                        HostPlace.PROCESSOR,
                        Optional.empty(),
                        queue -> new HostSession(new ChunkedPasses(this), queue),
                        _ -> Set.of());
        return new ResidentCall(lane, problem);
    }

    private void run(Problem part, Map<Slot, Tensor> outputs, Optional<WorkQueue> queue) {
        LanePool.Kept kept = pool.take(target, part, queue);
        try {
            kept.lane().start(Pass.of(part), part, outputs);
            kept.lane().finish();
        } catch (RuntimeException | Error e) {
            kept.lane().close();
            throw e;
        }
        pool.give(kept);
    }

    /** A recorded call gets a session of its own, which lives as long as the graph. */
    private void record(Map<Slot, Tensor> outputs, WorkQueue queue) {
        BiConsumer<Slot, Tensor> requireOnCard = (slot, tensor) -> requireState(
                Tensors.isOnCard(tensor) || !slot.isLarge(),
                "in a capture " + slot + " must lie on the card, since a replay cannot wait for the host");
        problem.inputs().forEach(requireOnCard);
        outputs.forEach(requireOnCard);
        Lane lane =
                target.open(problem.withoutElements(), Optional.of(queue.place().sideQueue()));
        queue.whenDone(lane::close);
        lane.startOn(queue, Pass.of(problem), problem, outputs);
    }

    private void runInChunks(Map<Slot, Tensor> outputs) {
        Map<Slot, Tensor> written = new EnumMap<>(outputs);
        written.replaceAll(
                (slot, tensor) -> isSummed(slot) || problem.reads(tensor) ? zerosLike(slot, tensor) : tensor);
        chunks.forEach(chunk -> run(chunk, written));
        outputs.forEach((slot, tensor) -> {
            if (!tensor.equals(written.get(slot))) {
                tensor.copyFrom(written.get(slot));
            }
        });
    }

    private void run(Chunk chunk, Map<Slot, Tensor> outputs) {
        Map<Slot, Tensor> terms = new EnumMap<>(outputs);
        terms.replaceAll(
                (slot, all) -> chunk.shares(slot) ? zerosLike(slot, chunk.view(slot, all)) : chunk.view(slot, all));
        run(chunk.problem(), terms, Optional.empty());
        terms.forEach((slot, term) -> {
            if (chunk.shares(slot)) {
                Copier.add(term, chunk.view(slot, outputs.get(slot)));
            }
        });
    }

    private boolean isSummed(Slot output) {
        return chunks.stream().anyMatch(chunk -> chunk.shares(output));
    }

    private boolean overlapsAnInput(Map<Slot, Tensor> outputs) {
        boolean overlaps = false;
        for (Slot slot : Slot.ALL) {
            overlaps |= outputs.containsKey(slot) && problem.reads(outputs.get(slot));
        }
        return overlaps;
    }

    private Tensor zerosLike(Slot slot, Tensor tensor) {
        return Tensor.allocate(isSummed(slot) ? DataType.FLOAT32 : tensor.type(), tensor.shape());
    }

    private synchronized TileMap tiles() {
        if (tiles == null) {
            tiles = new TileMap(problem, target.tiling());
        }
        return tiles;
    }

    @Override
    public Engine engine() {
        return target.backend().engine();
    }

    @Override
    public Device device() {
        return target.device();
    }

    @Override
    public String kernel() {
        return problem.isEmpty() ? "none: a tensor is empty" : target.backend().kernel(problem, device(), tiling());
    }

    @Override
    public Tiling tiling() {
        return target.tiling();
    }

    @Override
    public Optional<Tiling> backwardTiling() {
        return problem.gradients().isEmpty() || problem.isEmpty()
                ? Optional.empty()
                : Optional.of(target.backend().backwardTiling(problem, device(), tiling()));
    }

    @Override
    public int chunks() {
        return chunks.size();
    }

    @Override
    public long memoryBytes() {
        return chunks.stream()
                .mapToLong(chunk -> target.footprint(chunk.problem()).bytes())
                .max()
                .orElse(0);
    }

    @Override
    public Map<Engine, List<String>> passedOver() {
        return passedOver;
    }

    @Override
    public Map<Coverage, Long> tileCounts() {
        return tiles().counts();
    }

    @Override
    public Coverage tile(int batch, int head, long row, long column) {
        return tiles().coverage(batch, head, row, column);
    }

    @Override
    public String toString() {
        return engine() + " on " + device().name() + ", " + kernel() + ", " + tiling().blockM() + "x"
                + tiling().blockN() + " tiles" + (chunks() > 1 ? ", in " + chunks() + " chunks" : "");
    }
}
